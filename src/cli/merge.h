/* Many processes' reports as one. */
#pragma once

#include "base/map.h"
#include "report/json.h"
#include "report/rule.h"

struct gc_merged {
	json_object *findings; /* as in a report; the same bug in several processes is one, with their counts added */
	json_object *blind_spots; /* an object, as a set */
	uint64_t calls;
	uint64_t launches;
	size_t processes;
	size_t incomplete;
	size_t damaged; /* files that could not be read, each of which has been complained of */
	struct gc_map index;
};

struct gc_merged *gc_merged_new(void);
/* Returns the highest severity among the file's findings, 0 if it has none, or GC_NEVER if it cannot be read. */
enum gc_severity gc_merge_file(struct gc_merged *merged, const char *path);

enum gc_severity gc_severity_of(const json_object *finding);
bool gc_merged_fails(const struct gc_merged *merged);
