/* A file of rule:pattern lines. */
#pragma once

#include "report/json.h"

/* Returns NULL, or on the heap what is wrong with the file, of which nothing is then used. */
char *gc_suppressions_load(const char *path);
/* Each line in use, as { "line", "text", "count" }. NULL if there is no file. */
json_object *gc_suppressions(void);
/*
 * The "count" of the first line that matches the finding in this test, for the caller to raise, or NULL. The rules of
 * frame-table.h hold here.
 */
json_object *gc_suppression_for(const json_object *finding, const char *test);
/* On the heap, the narrowest line that matches them and outlasts a rebuild. */
char *gc_suppression_line(const json_object *finding, const char *test);
