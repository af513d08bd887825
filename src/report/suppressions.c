#include "report/suppressions.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/rule.h"

enum { MAX_FILE_SIZE = 1 << 20 };

struct line {
	const struct gc_rule *rule; /* NULL for any */
	char *glob;
	json_object *count;
};

static struct suppressions {
	struct line *lines;
	size_t count;
	json_object *json;
} loaded;

/* The sanitizers' patterns match any part of a name, and have only *, a leading ^ and a trailing $. */
static char *glob_for(const char *pattern)
{
	char *glob = gc_zalloc(2 * strlen(pattern) + 3);
	char *out = glob;

	if (!glob)
		return NULL;
	if (*pattern == '^')
		pattern++;
	else
		*out++ = '*';
	for (; *pattern && strcmp(pattern, "$") != 0; *out++ = *pattern++)
		if (strchr("?[\\", *pattern))
			*out++ = '\\';
	*out = *pattern ? '\0' : '*';
	return glob;
}

static char *add_line(struct suppressions *file, char *text, int number)
{
	char *pattern = text;
	const char *id = gc_trim(strsep(&pattern, ":"));
	char *error = NULL;

	if (!pattern || !*(pattern = gc_trim(pattern)))
		return gc_strdup("write it as rule:pattern");

	struct line line = { .rule = strcmp(id, "*") == 0 ? NULL : gc_rule_named(id, &error) };
	if (error || !gc_reserve(&file->lines, file->count, sizeof(line)))
		return error;

	GC_AUTOFREE char *tidy = gc_format("%s:%s", line.rule ? line.rule->id : "*", pattern);
	json_object *json = gc_json_push(file->json, json_object_new_object());
	gc_json_set(json, "line", json_object_new_int(number));
	gc_json_set(json, "text", gc_json_text(tidy));
	line.count = gc_json_set(json, "count", json_object_new_int64(0));
	line.glob = glob_for(pattern);
	file->lines[file->count++] = line;
	return NULL;
}

static void discard(struct suppressions *file)
{
	for (size_t i = 0; i < file->count; i++)
		free(file->lines[i].glob);
	free(file->lines);
	json_object_put(file->json);
}

char *gc_suppressions_load(const char *path)
{
	size_t size;
	GC_AUTOFREE char *contents = gc_read_file(path, MAX_FILE_SIZE, &size);

	if (!contents)
		return errno == EFBIG ? gc_strdup("it is larger than 1 MiB") :
					gc_format("cannot read it: %s", strerror(errno));
	if (strlen(contents) != size)
		return gc_strdup("it is UTF-16 or binary; save it as UTF-8");

	struct suppressions file = { .json = json_object_new_array() };
	char *rest = gc_skip_byte_order_mark(contents);
	const char *line_end = strchr(rest, '\n') ? "\n" : "\r";
	for (int number = 1; rest; number++) {
		char *text = gc_trim(strsep(&rest, line_end));
		GC_AUTOFREE char *error = *text && *text != '#' ? add_line(&file, text, number) : NULL;

		if (error) {
			discard(&file);
			return gc_format("line %d: %s", number, error);
		}
	}
	discard(&loaded);
	loaded = file;
	return NULL;
}

json_object *gc_suppressions(void)
{
	return loaded.json;
}

static bool matches_text(const char *glob, const char *text)
{
	return text && fnmatch(glob, text, 0) == 0;
}

static bool matches_path(const char *glob, const char *path)
{
	return path && (matches_text(glob, path) || matches_text(glob, gc_base_name(path)));
}

static bool matches_stack(const char *glob, const json_object *stack)
{
	GC_JSON_FOREACH(frame, stack)
		if (matches_text(glob, gc_json_get_text(frame, "function")) ||
		    matches_path(glob, gc_json_get_text(frame, "file")) ||
		    matches_path(glob, gc_json_get_text(frame, "module")))
			return true;
	return false;
}

json_object *gc_suppression_for(const json_object *finding)
{
	const char *rule = gc_json_get_text(finding, "rule");

	for (size_t i = 0; rule && i < loaded.count; i++) {
		const char *glob = loaded.lines[i].glob;

		if (!glob || (loaded.lines[i].rule && strcmp(loaded.lines[i].rule->id, rule) != 0))
			continue;
		if (matches_text(glob, gc_json_get_text(finding, "kernel")) ||
		    matches_text(glob, gc_json_get_text(finding, "test")) ||
		    matches_stack(glob, gc_json_get(finding, "stack")) ||
		    matches_stack(glob, gc_json_get(finding, "python_stack")))
			return loaded.lines[i].count;
	}
	return NULL;
}
