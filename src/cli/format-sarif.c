#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/callers.h"
#include "cli/output.h"
#include "report/location.h"

enum { LISTED_CALLERS = 50 };

static json_object *object_in(json_object *parent, const char *key)
{
	return gc_json_set(parent, key, json_object_new_object());
}

static json_object *array_in(json_object *parent, const char *key)
{
	return gc_json_set(parent, key, json_object_new_array());
}

static void set_text(json_object *parent, const char *key, const char *text)
{
	gc_json_set(parent, key, gc_json_text(text ? text : ""));
}

/* SARIF's messages read braces as placeholders and brackets as links. */
static void set_message(json_object *parent, const char *key, const char *text)
{
	GC_AUTOFREE char *escaped = gc_zalloc(2 * (text ? strlen(text) : 0) + 1);

	for (char *out = escaped; out && text && *text; *out++ = *text++)
		if (strchr("{}[]", *text))
			*out++ = (char)(strchr("{}", *text) ? *text : '\\');
	set_text(object_in(parent, key), "text", escaped);
}

static char *uri_of(const json_object *frame)
{
	const char *path = gc_repository_path(frame);
	const char *elsewhere = gc_frame_path(frame);
	char *uri = NULL;

	/* Code scanning refuses a result without a location, or with an absolute one outside the checkout. */
	if (!path || !*path)
		path = elsewhere && *gc_base_name(elsewhere) ? gc_base_name(elsewhere) : "unknown";
	for (const unsigned char *c = (const unsigned char *)path; *c; c++)
		if (isalnum(*c) || strchr("/-._~", *c))
			gc_append(&uri, "%c", *c);
		else
			gc_append(&uri, "%%%02X", *c);
	return uri;
}

static json_object *add_location(json_object *locations, const json_object *frame)
{
	json_object *location = gc_json_push(locations, json_object_new_object());
	json_object *physical = object_in(location, "physicalLocation");
	GC_AUTOFREE char *uri = uri_of(frame);
	int64_t line = gc_json_get_number(frame, "line");

	set_text(object_in(physical, "artifactLocation"), "uri", uri);
	gc_json_set(object_in(physical, "region"), "startLine", json_object_new_int64(line > 0 ? line : 1));
	return location;
}

static void add_rule(json_object *rules, const struct gc_rule *rule)
{
	json_object *json = gc_json_push(rules, json_object_new_object());
	json_object *help = object_in(json, "help");
	GC_AUTOFREE char *text = gc_format("%s\n\nFix: %s", rule->explanation, rule->fix);
	GC_AUTOFREE char *markdown =
		gc_format("%s\n\n```\n%s\n```\n\n**Fix:** %s", rule->explanation, rule->example, rule->fix);

	set_text(json, "id", rule->id);
	set_message(json, "shortDescription", rule->summary);
	set_message(json, "fullDescription", rule->explanation);
	set_text(help, "text", text);
	set_text(help, "markdown", markdown);
	set_text(object_in(json, "defaultConfiguration"), "level", gc_severity_name(rule->severity));
}

static void add_related(json_object *related, const json_object *frame, const char *text)
{
	json_object *location = add_location(related, frame);

	gc_json_set(location, "id", json_object_new_uint64(gc_json_length(related) - 1));
	set_message(location, "message", text);
}

static void print_caller(FILE *out, const void *caller)
{
	fputs("reached from ", out);
	gc_print_caller(out, caller, !gc_first_new_visit(caller));
}

/* Those that are new, or all if none is. Each is placed at the line that calls the finding's function. */
static void add_callers(json_object *related, const struct gc_caller *callers, bool with_accepted)
{
	for (const struct gc_caller *caller = callers; caller && gc_json_length(related) < LISTED_CALLERS;
	     caller = caller->next) {
		size_t depth = gc_json_length(caller->path);
		GC_AUTOFREE char *text = gc_printed(print_caller, caller);

		if (depth && (with_accepted || gc_first_new_visit(caller)))
			add_related(related, json_object_array_get_idx(caller->path, depth > 1), text);
	}
}

static json_object *result_of(const struct gc_merged *merged, const json_object *finding, json_object *fingerprints)
{
	json_object *result = json_object_new_object();
	json_object *related = array_in(result, "relatedLocations");
	const char *fingerprint = gc_json_get_text(finding, "fingerprint");
	GC_AUTOFREE char *unique = gc_format("%s:%" PRId64, fingerprint, gc_json_tally(fingerprints, fingerprint, 1));

	set_text(result, "ruleId", gc_json_get_text(finding, "rule"));
	set_text(result, "level", gc_severity_name(gc_severity_of(finding)));
	set_message(result, "message", gc_json_get_text(finding, "message"));
	add_location(array_in(result, "locations"), gc_repository_location(finding));
	set_text(object_in(result, "partialFingerprints"), "gpucheck/v1", unique);
	gc_json_set(result, "occurrenceCount",
		    json_object_new_int64((int64_t)gc_max(gc_json_get_number(finding, "count"), 1)));
	if (merged->has_baseline)
		set_text(result, "baselineState", gc_in_baseline(finding) ? "unchanged" : "new");
	GC_JSON_FOREACH(earlier, gc_json_get(finding, "related"))
		if (gc_repository_path(gc_repository_location(earlier)))
			add_related(related, gc_repository_location(earlier), gc_json_get_text(earlier, "what"));
	if (gc_has_several_visits(gc_callers_of(merged, finding)))
		add_callers(related, gc_callers_of(merged, finding), gc_in_baseline(finding));
	return result;
}

static void add_notification(json_object *notifications, const char *level, const char *text)
{
	json_object *notification = gc_json_push(notifications, json_object_new_object());

	set_text(notification, "level", level);
	set_message(notification, "message", text);
}

static void add_invocation(json_object *invocations, const struct gc_merged *merged)
{
	json_object *invocation = gc_json_push(invocations, json_object_new_object());
	json_object *notifications = array_in(invocation, "toolExecutionNotifications");

	gc_json_set(invocation, "executionSuccessful", json_object_new_boolean(!gc_merged_trouble(merged)));
	if (gc_merged_trouble(merged))
		add_notification(notifications, "error", gc_merged_trouble(merged));
	GC_JSON_MEMBERS(spot, merged->blind_spots)
		add_notification(notifications, "note", gc_json_key(spot));
}

void gc_write_sarif(FILE *out, const struct gc_merged *merged)
{
	json_object *root = json_object_new_object();
	json_object *fingerprints = json_object_new_object();

	set_text(root, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
	set_text(root, "version", "2.1.0");

	json_object *run = gc_json_push(array_in(root, "runs"), json_object_new_object());
	json_object *driver = object_in(object_in(run, "tool"), "driver");
	set_text(driver, "name", "gpucheck");
	set_text(driver, "version", PACKAGE_VERSION);

	json_object *rules = array_in(driver, "rules");
	for (size_t i = 0; i < gc_rule_count(); i++)
		add_rule(rules, gc_rule_at(i));
	add_invocation(array_in(run, "invocations"), merged);

	json_object *results = array_in(run, "results");
	GC_JSON_FOREACH(finding, merged->findings)
		if (!gc_is_context(finding))
			gc_json_push(results, result_of(merged, finding, fingerprints));
	gc_json_print(out, root, 0);
	fputc('\n', out);
	json_object_put(fingerprints);
	json_object_put(root);
}
