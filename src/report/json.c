#include "report/json.h"

#include "base/memory.h"
#include "base/text.h"

enum { INDENT = 2 };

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

bool gc_json_get_flag(const json_object *object, const char *key)
{
	return json_object_get_boolean(gc_json_get(object, key));
}

int64_t gc_json_tally(json_object *object, const char *key, int64_t count)
{
	if (!gc_json_get(object, key))
		gc_json_set(object, key, json_object_new_int64(0));
	json_object_int_inc(gc_json_get(object, key), count);
	return gc_json_get_number(object, key);
}

json_object *gc_json_copy(const json_object *object)
{
	json_object *copy = json_object_new_object();

	GC_JSON_MEMBERS(member, object)
		gc_json_set(copy, gc_json_key(member), json_object_get(gc_json_value(member)));
	return copy;
}

static bool is_container(const json_object *value)
{
	return json_object_is_type(value, json_type_object) || json_object_is_type(value, json_type_array);
}

/* A frame or a list of numbers is best read, and compared, as one line. */
static bool fits_one_line(const json_object *value)
{
	enum { MOST_MEMBERS = 6 };

	GC_JSON_FOREACH(item, value)
		if (!json_object_is_type(item, json_type_int))
			return false;
	GC_JSON_MEMBERS(member, value)
		if (is_container(gc_json_value(member)) || json_object_object_length(value) > MOST_MEMBERS)
			return false;
	return true;
}

static void print_line(FILE *out, json_object *value)
{
	const char *text =
		json_object_to_json_string_ext(value, JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);

	fputs(text ? text : "", out);
}

void gc_json_print_contents(FILE *out, json_object *container, int depth)
{
	const char *separator = "";

	for (size_t i = 0; i < gc_json_length(container); i++) {
		json_object *item = json_object_array_get_idx(container, i);
		bool run_of_numbers = i && json_object_is_type(item, json_type_int) &&
				      json_object_is_type(json_object_array_get_idx(container, i - 1), json_type_int);

		fprintf(out, run_of_numbers ? "," : "%s\n%*s", i ? "," : "", INDENT * (depth + 1), "");
		gc_json_print(out, item, depth + 1);
	}
	GC_JSON_MEMBERS(member, container) {
		json_object *key = json_object_new_string(gc_json_key(member));

		fprintf(out, "%s\n%*s", separator, INDENT * (depth + 1), "");
		print_line(out, key);
		fputs(": ", out);
		gc_json_print(out, gc_json_value(member), depth + 1);
		json_object_put(key);
		separator = ",";
	}
}

void gc_json_print(FILE *out, json_object *value, int depth)
{
	bool is_array = json_object_is_type(value, json_type_array);

	if (fits_one_line(value)) {
		print_line(out, value);
		return;
	}
	fputc(is_array ? '[' : '{', out);
	gc_json_print_contents(out, value, depth);
	fprintf(out, "\n%*s%c", INDENT * depth, "", is_array ? ']' : '}');
}
