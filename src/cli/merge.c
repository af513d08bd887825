#include "cli/merge.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "report/frames.h"
#include "report/options.h"
#include "report/print.h"
#include "report/report.h"

enum { MAX_REPORT_SIZE = 256 << 20 };

struct entry {
	struct gc_map_node node;
	json_object *finding;
};

struct gc_merged *gc_merged_new(void)
{
	static struct gc_merged merged;

	merged = (struct gc_merged){ .findings = json_object_new_array(), .blind_spots = json_object_new_object() };
	return &merged;
}

enum gc_severity gc_severity_of(const json_object *finding)
{
	const char *name = gc_json_get_text(finding, "severity");
	enum gc_severity severity = name ? gc_severity_named(name) : 0;

	return severity >= GC_NOTE && severity <= GC_ERROR ? severity : 0;
}

bool gc_merged_fails(const struct gc_merged *merged)
{
	GC_JSON_FOREACH(finding, merged->findings)
		if (gc_severity_of(finding) >= gc_options.fail_on)
			return true;
	return false;
}

static void merge_finding(struct gc_merged *merged, json_object *finding)
{
	uint64_t key = gc_hash_text(gc_severity_of(finding), gc_json_get_text(finding, "rule"));

	key = gc_hash_call_site(gc_hash_text(key, gc_json_get_text(finding, "kernel")), gc_json_get(finding, "stack")) |
	      1;

	struct entry *entry = (struct entry *)gc_map_find(&merged->index, key);
	if (entry) {
		json_object_int_inc(gc_json_get(entry->finding, "count"), gc_json_get_number(finding, "count"));
	} else if ((entry = gc_zalloc(sizeof(*entry)))) {
		entry->finding = gc_json_push(merged->findings, json_object_get(finding));
		gc_map_insert(&merged->index, &entry->node, key);
	}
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
	enum json_tokener_error error;
	size_t size;
	GC_AUTOFREE char *text = gc_read_file(path, MAX_REPORT_SIZE, &size);

	if (!text) {
		*flaw = strerror(errno);
		return NULL;
	}

	json_object *report = json_tokener_parse_verbose(text, &error);
	*flaw = error == json_tokener_success ? flaw_in(report) : json_tokener_error_desc(error);
	return report;
}

static enum gc_severity merge_report(struct gc_merged *merged, const json_object *report)
{
	const json_object *coverage = gc_json_get(report, "coverage");
	enum gc_severity highest = 0;

	merged->processes++;
	merged->incomplete += !json_object_get_boolean(gc_json_get(report, "complete"));
	merged->calls += gc_json_get_number(coverage, "calls");
	merged->launches += gc_json_get_number(coverage, "launches");
	GC_JSON_FOREACH(spot, gc_json_get(coverage, "blind_spots"))
		gc_json_set(merged->blind_spots, json_object_get_string(spot), NULL);
	GC_JSON_FOREACH(finding, gc_json_get(report, "findings")) {
		merge_finding(merged, finding);
		highest = gc_max(highest, gc_severity_of(finding));
	}
	return highest;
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
