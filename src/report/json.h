/* Short forms of json-c calls. All of them tolerate NULL, which is what a failed allocation or a missing key gives. */
#pragma once

#include <json-c/json.h>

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

/* Owned by `value`. NULL for lack of memory. */
const char *gc_json_serialize(json_object *value);

#define GC_JSON_FOREACH(item, array)                                                        \
	for (size_t item##_index = 0; item##_index < gc_json_length(array); item##_index++) \
		for (json_object *item = json_object_array_get_idx(array, item##_index); item; (item) = NULL)
