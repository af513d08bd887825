/* Short forms of json-c calls. All of them tolerate NULL, which is what a failed allocation or a missing key gives. */
#pragma once

#include <json-c/json.h>
#include <stdio.h>

#include "base/compiler.h"

/* A JSON string that is valid UTF-8 whatever `text` holds, or JSON null for NULL. */
json_object *gc_json_text(const char *text);
/* These take over `value` and return it. */
json_object *gc_json_set(json_object *object, const char *key, json_object *value);
json_object *gc_json_push(json_object *array, json_object *value);

json_object *gc_json_get(const json_object *object, const char *key);
/* NULL unless it is a string. */
const char *gc_json_get_text(const json_object *object, const char *key);
int64_t gc_json_get_number(const json_object *object, const char *key);
/* 0 unless it is an array. */
size_t gc_json_length(const json_object *array);
bool gc_json_get_flag(const json_object *object, const char *key);
/* Adds to the number under `key`, which starts as 0, and returns the sum. */
int64_t gc_json_tally(json_object *object, const char *key, int64_t count);
/* A new object with the same members. */
json_object *gc_json_copy(const json_object *object);

/* Prints a value that is `depth` containers deep. Lack of memory leaves pieces out; see gc_allocation_failures. */
void gc_json_print(FILE *out, json_object *value, int depth);
/* The same without the brackets, and with no comma or line break at the end. */
void gc_json_print_contents(FILE *out, json_object *container, int depth);

/* It skips nulls, and `break` acts as `continue`. */
#define GC_JSON_FOREACH(item, array)                                                        \
	for (size_t item##_index = 0; item##_index < gc_json_length(array); item##_index++) \
		for (json_object *item = json_object_array_get_idx(array, item##_index); item; (item) = NULL)

/* Visits nothing unless `object` is one. */
#define GC_JSON_MEMBERS(member, object)                                                                     \
	for (struct lh_entry *member =                                                                      \
		     json_object_get_object(object) ? lh_table_head(json_object_get_object(object)) : NULL; \
	     member; (member) = lh_entry_next(member))
#define gc_json_key(member) ((const char *)lh_entry_k(member))
#define gc_json_value(member) ((json_object *)lh_entry_v(member))
