#include "report/json.h"

#include "base/memory.h"
#include "base/text.h"

json_object *gc_json_text(const char *text)
{
	GC_AUTOFREE char *valid = text ? gc_valid_utf8(text) : NULL;

	return valid ? gc_allocated(json_object_new_string(valid)) : NULL;
}

static json_object *drop(json_object *value)
{
	json_object_put(value);
	return gc_allocated(NULL);
}

json_object *gc_json_set(json_object *object, const char *key, json_object *value)
{
	return object && json_object_object_add(object, key, value) == 0 ? value : drop(value);
}

json_object *gc_json_push(json_object *array, json_object *value)
{
	return array && json_object_array_add(array, value) == 0 ? value : drop(value);
}

json_object *gc_json_get(const json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *gc_json_get_text(const json_object *object, const char *key)
{
	json_object *value = gc_json_get(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

int64_t gc_json_get_number(const json_object *object, const char *key)
{
	return json_object_get_int64(gc_json_get(object, key));
}

size_t gc_json_length(const json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

const char *gc_json_serialize(json_object *value)
{
	int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	uint64_t failures = gc_allocation_failures();
	const char *text = json_object_to_json_string_ext(value, flags);

	/* json-c leaves out a piece that it finds no room for, and goes on. */
	return gc_allocation_failures() == failures ? text : NULL;
}
