/* The formats that accept today's findings in later runs: baselines and suppressions. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/output.h"
#include "report/report.h"
#include "report/suppressions.h"

static void set_if_any(json_object *object, const char *key, const char *text)
{
	if (text)
		gc_json_set(object, key, gc_json_text(text));
}

/* It has no path of the machine that made it. */
static json_object *brief_frame(const json_object *frame)
{
	json_object *brief = json_object_new_object();
	GC_AUTOFREE char *function = gc_short_function(frame);
	const char *name = gc_frame_path(frame) ? gc_base_name(gc_frame_path(frame)) : NULL;

	set_if_any(brief, "function", function);
	if (gc_json_get_text(frame, "file")) {
		set_if_any(brief, "file", gc_repository_path(frame) ? gc_repository_path(frame) : name);
		gc_json_set(brief, "line", json_object_new_int64(gc_json_get_number(frame, "line")));
		set_if_any(brief, "source", gc_json_get_text(frame, "source"));
	} else {
		set_if_any(brief, "module", name);
		set_if_any(brief, "offset", gc_json_get_text(frame, "offset"));
	}
	return brief;
}

static void set_path(json_object *record, const char *key, const json_object *path)
{
	json_object *frames = gc_json_length(path) ? gc_json_set(record, key, json_object_new_array()) : NULL;

	GC_JSON_FOREACH(frame, path)
		gc_json_push(frames, brief_frame(frame));
}

static int by_text(const void *a, const void *b)
{
	return strcmp(json_object_get_string(*(json_object *const *)a),
		      json_object_get_string(*(json_object *const *)b));
}

static json_object *record_of(const struct gc_caller *caller)
{
	const json_object *finding = caller->visits->routes->finding;
	json_object *record = json_object_new_object();
	json_object *origin = gc_origin_path(finding);
	GC_AUTOFREE char *message = gc_lasting_message(finding);

	set_if_any(record, "rule", gc_json_get_text(finding, "rule"));
	set_path(record, "path", caller->path);
	set_path(record, "origin", origin);
	set_if_any(record, "severity", gc_severity_name(gc_unlowered_severity(finding)));
	set_if_any(record, "kernel", gc_json_get_text(finding, "kernel"));
	set_if_any(record, "message", message);
	json_object_put(origin);
	if (gc_json_get_flag(finding, "in_fixture") || (!caller->visits->test && !caller->visits->next))
		return record;

	json_object *tests = gc_json_set(record, "tests", json_object_new_array());
	for (const struct gc_visit *visit = caller->visits; visit; visit = visit->next)
		gc_json_push(tests, gc_json_text(visit->test ? visit->test : ""));
	if (tests)
		json_object_array_sort(tests, by_text);
	return record;
}

static void print_record(FILE *out, const void *caller)
{
	json_object *record = record_of(caller);

	gc_json_print(out, record, 2);
	json_object_put(record);
}

/* Sorted, so that the order in which tests ran makes no difference to the file. */
void gc_write_baseline(FILE *out, const struct gc_merged *merged)
{
	json_object *records = json_object_new_array();

	for (const struct gc_site *site = merged->ledger.sites; site; site = site->next) {
		for (const struct gc_caller *caller = site->callers; caller; caller = caller->next) {
			GC_AUTOFREE char *text = gc_is_context(caller->visits->routes->finding) ?
							 NULL :
							 gc_printed(print_record, caller);

			if (text)
				gc_json_push(records, json_object_new_string(text));
		}
	}
	json_object_array_sort(records, by_text);
	fprintf(out, "{\n  \"schema\": %d,\n  \"baseline\": true,\n  \"findings\": [", GC_REPORT_SCHEMA);
	GC_JSON_FOREACH(record, records)
		fprintf(out, "%s\n    %s", record_index ? "," : "", json_object_get_string(record));
	fputs("\n  ]\n}\n", out);
	json_object_put(records);
}

static void add_lines(json_object *lines, const struct gc_caller *caller)
{
	for (const struct gc_visit *visit = caller->visits; visit; visit = visit->next) {
		GC_AUTOFREE char *line =
			visit->in_baseline ? NULL : gc_suppression_line(visit->routes->finding, visit->test);

		if (line)
			gc_json_set(lines, line, NULL);
	}
}

void gc_write_suppressions(FILE *out, const struct gc_merged *merged)
{
	json_object *lines = json_object_new_object();

	GC_JSON_FOREACH(finding, merged->findings)
		if (gc_blocks_a_pass(finding))
			for (const struct gc_caller *caller = gc_callers_of(merged, finding); caller;
			     caller = caller->next)
				add_lines(lines, caller);
	GC_JSON_MEMBERS(line, lines)
		fprintf(out, "%s\n", gc_json_key(line));
	json_object_put(lines);
}
