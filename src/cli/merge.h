/* Many processes' reports as one. */
#pragma once

#include "base/map.h"
#include "report/json.h"
#include "report/rule.h"

struct gc_merged {
	json_object *findings; /* as in a report; the same bug in several processes is one, with their counts added */
	json_object *blind_spots;  /* an object, as a set */
	json_object *suppressions; /* an object, from each line's text to its entry */
	bool suppress;		   /* apply the loaded suppressions while merging */
	uint64_t calls;
	uint64_t launches;
	size_t processes;
	size_t incomplete;
	size_t damaged; /* files that could not be read, each of which has been complained of */
	char *trouble;	/* the first that a process had */
	struct gc_map index;
};

void gc_merged_init(struct gc_merged *merged);
bool gc_is_report_name(const char *name);
/* Returns the highest severity among the file's findings, 0 if it has none, or GC_NEVER if it is not whole. */
enum gc_severity gc_merge_file(struct gc_merged *merged, const char *path);
/* Ignores NULL. */
void gc_merge_trouble(struct gc_merged *merged, const char *trouble);
/* Why findings may be missing, be it a process's trouble or a damaged file, or else NULL. */
const char *gc_merged_trouble(const struct gc_merged *merged);

/* After the last file: puts the findings in order, the worst first. */
void gc_merged_finish(struct gc_merged *merged);
/* A report that can be merged again, or serve as a baseline. */
json_object *gc_merged_json(const struct gc_merged *merged);

enum gc_severity gc_severity_of(const json_object *finding);
bool gc_in_baseline(const json_object *finding);
bool gc_fails(const json_object *finding);
