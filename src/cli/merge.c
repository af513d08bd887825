#include "cli/merge.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/location.h"
#include "report/options.h"
#include "report/print.h"
#include "report/report-file.h"
#include "report/report.h"
#include "report/suppressions.h"

enum { MAX_REPORT_SIZE = 256 << 20 };

struct entry {
	struct gc_map_node node;
	json_object *finding;
};

void gc_merged_init(struct gc_merged *merged)
{
	*merged = (struct gc_merged){
		.findings = json_object_new_array(),
		.blind_spots = json_object_new_object(),
		.suppressions = json_object_new_object(),
		.index = GC_EMPTY_MAP,
	};
}

enum gc_severity gc_severity_of(const json_object *finding)
{
	const char *name = gc_json_get_text(finding, "severity");
	enum gc_severity severity = name ? gc_severity_named(name) : 0;

	return severity >= GC_NOTE && severity <= GC_ERROR ? severity : 0;
}

bool gc_in_baseline(const json_object *finding)
{
	return json_object_get_boolean(gc_json_get(finding, "in_baseline"));
}

bool gc_fails(const json_object *finding)
{
	return gc_severity_of(finding) >= gc_options.fail_on && !gc_in_baseline(finding);
}

static struct entry *entry_for(struct gc_merged *merged, json_object *finding)
{
	uint64_t key = gc_site_key(finding) | 1;
	struct entry *entry = (struct entry *)gc_map_find(&merged->index, key);

	if (entry || !(entry = gc_zalloc(sizeof(*entry))))
		return entry;

	GC_AUTOFREE char *fingerprint = gc_format("%016" PRIx64, gc_fingerprint(finding));
	entry->finding = gc_json_push(merged->findings, json_object_get(finding));
	gc_json_set(finding, "fingerprint", gc_json_text(fingerprint));
	gc_json_set(finding, "count", json_object_new_int64(0));
	gc_json_set(finding, "processes", json_object_new_array());
	gc_map_insert(&merged->index, &entry->node, key);
	return entry;
}

/* `process` is NULL for a report that is itself merged, whose findings list their own. */
static void merge_finding(struct gc_merged *merged, json_object *finding, json_object *process)
{
	int64_t count = gc_json_get_number(finding, "count");
	json_object *suppression = merged->suppress ? gc_suppression_for(finding) : NULL;

	if (suppression) {
		json_object_int_inc(suppression, count);
		return;
	}

	json_object *listed = json_object_get(gc_json_get(finding, "processes"));
	const struct entry *entry = entry_for(merged, finding);
	json_object *processes = entry ? gc_json_get(entry->finding, "processes") : NULL;
	merged->damaged += !entry;
	json_object_int_inc(entry ? gc_json_get(entry->finding, "count") : NULL, count);
	if (process)
		gc_json_push(processes, json_object_get(process));
	GC_JSON_FOREACH(earlier, listed)
		gc_json_push(processes, json_object_get(earlier));
	json_object_put(listed);
}

static void merge_suppressions(struct gc_merged *merged, const json_object *lines)
{
	GC_JSON_FOREACH(line, lines) {
		const char *text = gc_json_get_text(line, "text");
		const json_object *known = text ? gc_json_get(merged->suppressions, text) : NULL;

		if (known)
			json_object_int_inc(gc_json_get(known, "count"), gc_json_get_number(line, "count"));
		else if (text)
			gc_json_set(merged->suppressions, text, json_object_get(line));
	}
}

static int compare_texts(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

static int compare_numbers(const json_object *a, const json_object *b, const char *key)
{
	return (gc_json_get_number(a, key) > gc_json_get_number(b, key)) -
	       (gc_json_get_number(a, key) < gc_json_get_number(b, key));
}

static int worst_first(const void *a, const void *b)
{
	const json_object *first = *(json_object *const *)a;
	const json_object *second = *(json_object *const *)b;
	int order = (int)gc_severity_of(second) - (int)gc_severity_of(first);

	/* Notes stay in the order in which they came, which is what makes them context. */
	if (order || gc_severity_of(first) == GC_NOTE)
		return order;
	first = gc_location_of(first);
	second = gc_location_of(second);
	order = compare_texts(gc_json_get_text(first, "file"), gc_json_get_text(second, "file"));
	return order ? order : compare_numbers(first, second, "line");
}

static int by_rank(const void *a, const void *b)
{
	return compare_numbers(*(json_object *const *)a, *(json_object *const *)b, "rank");
}

void gc_merged_finish(struct gc_merged *merged)
{
	merge_suppressions(merged, gc_suppressions());
	json_object_array_sort(merged->findings, worst_first);
	GC_JSON_FOREACH(finding, merged->findings)
		json_object_array_sort(gc_json_get(finding, "processes"), by_rank);
}

const char *gc_merged_trouble(const struct gc_merged *merged)
{
	if (merged->trouble)
		return merged->trouble;
	return merged->damaged ? "a report could not be read" : NULL;
}

json_object *gc_merged_json(const struct gc_merged *merged)
{
	json_object *root = json_object_new_object();

	gc_json_set(root, "schema", json_object_new_int(GC_REPORT_SCHEMA));
	gc_json_set(root, "findings", json_object_get(merged->findings));

	json_object *lines = gc_json_set(root, "suppressions", json_object_new_array());
	json_object_object_foreach(merged->suppressions, text, line) {
		(void)text;
		gc_json_push(lines, json_object_get(line));
	}

	json_object *coverage = gc_json_set(root, "coverage", json_object_new_object());
	gc_json_set(coverage, "processes", json_object_new_uint64(merged->processes));
	gc_json_set(coverage, "calls", json_object_new_uint64(merged->calls));
	gc_json_set(coverage, "launches", json_object_new_uint64(merged->launches));

	json_object *spots = gc_json_set(coverage, "blind_spots", json_object_new_array());
	json_object_object_foreach(merged->blind_spots, spot, unused) {
		(void)unused;
		gc_json_push(spots, gc_json_text(spot));
	}
	if (gc_merged_trouble(merged))
		gc_json_set(root, "trouble", gc_json_text(gc_merged_trouble(merged)));
	gc_json_set(root, "complete", json_object_new_boolean(!merged->incomplete && !gc_merged_trouble(merged)));
	return root;
}

/* NULL if it is a report that this version understands. */
static const char *flaw_in(const json_object *report)
{
	const json_object *findings = gc_json_get(report, "findings");

	if (gc_json_get_number(report, "schema") > GC_REPORT_SCHEMA)
		return "it is from a newer gpucheck";
	if (gc_json_get_number(report, "schema") < 1 || !json_object_is_type(findings, json_type_array) ||
	    !json_object_is_type(gc_json_get(report, "coverage"), json_type_object))
		return "it is not a gpucheck report";
	for (size_t i = 0; i < gc_json_length(findings); i++) {
		const json_object *finding = json_object_array_get_idx(findings, i);

		if (!gc_severity_of(finding) || !gc_json_get_text(finding, "rule") ||
		    !gc_json_get_text(finding, "message"))
			return "a finding lacks its rule, severity or message";
	}
	return NULL;
}

static json_object *read_report(const char *path, const char **flaw)
{
	size_t size;
	GC_AUTOFREE char *text = gc_read_file(path, MAX_REPORT_SIZE, &size);

	if (!text || gc_ends_with(path, GC_UNWRITTEN_SUFFIX)) {
		*flaw = text	       ? "its process could not write it" :
			errno == EFBIG ? "it is larger than 256 MiB" :
					 strerror(errno);
		return NULL;
	}

	json_tokener *parser = json_tokener_new();
	const char *start = gc_skip_byte_order_mark(text);
	json_object *report = json_tokener_parse_ex(parser, start, -1);
	enum json_tokener_error error = json_tokener_get_error(parser);

	*flaw = error == json_tokener_success ? flaw_in(report) : json_tokener_error_desc(error);
	if (!*flaw && start + json_tokener_get_parse_end(parser) != text + size)
		*flaw = "there is more after the report; give each report a file of its own";
	json_tokener_free(parser);
	return report;
}

/* Without the command, which would be repeated for every finding. */
static json_object *brief_process(const json_object *process)
{
	static const char *const kept[] = { "pid", "host", "rank" };
	json_object *brief = process ? json_object_new_object() : NULL;

	for (size_t i = 0; brief && i < GC_COUNT(kept); i++)
		gc_json_set(brief, kept[i], json_object_get(gc_json_get(process, kept[i])));
	return brief;
}

void gc_merge_trouble(struct gc_merged *merged, const char *trouble)
{
	if (!merged->trouble)
		merged->trouble = gc_strdup(trouble);
}

static enum gc_severity merge_report(struct gc_merged *merged, const json_object *report)
{
	const json_object *coverage = gc_json_get(report, "coverage");
	const char *trouble = gc_json_get_text(report, "trouble");
	enum gc_severity highest = trouble ? GC_NEVER : 0;

	json_object *process = brief_process(gc_json_get(report, "process"));
	merged->processes += gc_json_get(coverage, "processes") ? gc_json_get_number(coverage, "processes") : 1;
	merge_suppressions(merged, gc_json_get(report, "suppressions"));
	gc_merge_trouble(merged, trouble);
	merged->incomplete += !trouble && !json_object_get_boolean(gc_json_get(report, "complete"));
	merged->calls += gc_json_get_number(coverage, "calls");
	merged->launches += gc_json_get_number(coverage, "launches");
	GC_JSON_FOREACH(spot, gc_json_get(coverage, "blind_spots"))
		gc_json_set(merged->blind_spots, json_object_get_string(spot), NULL);
	GC_JSON_FOREACH(finding, gc_json_get(report, "findings")) {
		merge_finding(merged, finding, process);
		highest = gc_max(highest, gc_severity_of(finding));
	}
	json_object_put(process);
	return highest;
}

bool gc_is_report_name(const char *name)
{
	return gc_ends_with(name, ".json") || gc_ends_with(name, ".json" GC_UNWRITTEN_SUFFIX);
}

enum gc_severity gc_merge_file(struct gc_merged *merged, const char *path)
{
	const char *flaw;
	json_object *report = read_report(path, &flaw);
	enum gc_severity highest = flaw ? GC_NEVER : merge_report(merged, report);

	if (flaw) {
		gc_complain("cannot read %s: %s", path, flaw);
		merged->damaged++;
	}
	json_object_put(report);
	return highest;
}
