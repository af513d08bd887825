#include "report/report.h"

#include "base/large-stack.h"
#include "base/lock.h"
#include "base/map.h"
#include "base/memory.h"
#include "report/coverage.h"
#include "report/options.h"
#include "report/print.h"
#include "report/report-file.h"
#include "report/suppressions.h"
#include "report/trouble.h"

/* The file is rewritten for each new finding, so their number is bounded. Notes cannot crowd out the rest. */
enum { MAX_FINDINGS = 1000, MAX_NOTES = 200 };

/* One finding has a key for its call site, and one for each whole stack that led there. */
struct key {
	struct gc_map_node node;
	json_object *count; /* NULL for a finding that is ignored, or that the report has no room for */
};

static struct report {
	struct gc_map keys;
	json_object *findings;
	size_t notes;
	bool opened;
	bool closed;
	bool wanted; /* a file is to be written */
	bool failed;
} report = { .keys = GC_EMPTY_MAP };

/* The parent's findings, kept reachable for leak checkers. */
static struct report inherited __attribute__((used));

static void save(void *unused)
{
	if (!report.findings)
		report.findings = gc_allocated(json_object_new_array());
	if ((report.wanted || gc_trouble_text()) && report.findings)
		gc_report_file_save(report.findings, report.closed);
}

void gc_report_open(void)
{
	if (gc_load(report.opened))
		return;

	GC_LOCKED(GC_LOCK_REPORT);
	if (report.opened)
		return;
	gc_store(report.wanted, report.wanted || gc_options.report_dir_given);
	gc_on_large_stack(save, NULL);
	gc_store(report.opened, true);
}

bool gc_report_is_wanted(void)
{
	return gc_load(report.wanted);
}

static struct key *find_key(uint64_t value)
{
	return (struct key *)gc_map_find(&report.keys, value | 1);
}

static void add_key(uint64_t value, json_object *count)
{
	struct key *key = find_key(value) ? NULL : gc_zalloc(sizeof(*key));

	if (!key)
		return;
	key->count = count;
	gc_map_insert(&report.keys, &key->node, value | 1);
}

static void count_again(json_object *count)
{
	if (!count)
		return;
	json_object_int_inc(count, 1);

	/* Saving at each doubling keeps a killed process's count within a factor of two. */
	uint64_t value = json_object_get_uint64(count);
	if (report.closed || (value & (value - 1)) == 0)
		gc_on_large_stack(save, NULL);
}

bool gc_report_count_repeat(uint64_t occurrence)
{
	GC_LOCKED(GC_LOCK_REPORT);
	const struct key *key = find_key(occurrence);

	if (key)
		count_again(key->count);
	return key;
}

void gc_report_ignore(uint64_t occurrence, json_object *count)
{
	GC_LOCKED(GC_LOCK_REPORT);
	add_key(occurrence, count);
	count_again(count);
}

static bool make_room(bool quiet_note)
{
	if (quiet_note ? report.notes < MAX_NOTES : gc_json_length(report.findings) - report.notes < MAX_FINDINGS) {
		report.notes += quiet_note;
		return true;
	}
	if (quiet_note)
		gc_blind_spot("the report holds only the first %d notes", MAX_NOTES);
	else
		gc_blind_spot("the report holds only the first %d findings; stderr has the rest", MAX_FINDINGS);
	return false;
}

void gc_report_add(json_object *finding, enum gc_severity severity, uint64_t site, uint64_t occurrence)
{
	GC_LOCKED(GC_LOCK_REPORT);
	const struct key *earlier = find_key(site);
	bool fails = severity >= gc_options.fail_on;
	bool loud = fails || severity >= GC_WARNING;

	if (earlier) {
		add_key(occurrence, earlier->count);
		count_again(earlier->count);
		json_object_put(finding);
		return;
	}

	bool kept = make_room(!loud) && gc_json_push(report.findings, json_object_get(finding));
	json_object *count = kept ? gc_json_get(finding, "count") : NULL;
	add_key(site, count);
	add_key(occurrence, count);
	gc_store(report.failed, report.failed || fails);
	gc_store(report.wanted, report.wanted || loud);
	if (kept ||
	    (fails && gc_trouble("the report is full at %d findings, so the rest go to stderr only", MAX_FINDINGS)))
		save(NULL);
	if (loud) {
		gc_report_file_announce();
		gc_announce_finding(finding);
	}
	json_object_put(finding);
}

void gc_report_close(void)
{
	GC_LOCKED(GC_LOCK_REPORT);
	report.closed = true;
	if (report.opened)
		gc_on_large_stack(save, NULL);
}

bool gc_report_has_failed(void)
{
	return gc_load(report.failed);
}

void gc_report_restart(void)
{
	inherited = report;
	report = (struct report){ .keys = GC_EMPTY_MAP };
	gc_report_file_restart();
	gc_coverage_restart();
	gc_trouble_restart();
	GC_JSON_FOREACH(line, gc_suppressions())
		json_object_set_int64(gc_json_get(line, "count"), 0);
}
