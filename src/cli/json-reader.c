/*
 * json-c reads the values, but the walk over brackets is here. Most of a report is the same few frames again and
 * again, and this way a frame whose very text has been seen costs one lookup instead of a kilobyte of objects.
 */
#include "cli/json-reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "report/frame-table.h"

enum { WINDOW_SIZE = 256 << 10, LOOKAHEAD = 32 << 10, MAX_DEPTH = 32 };

struct reader {
	FILE *file;
	json_tokener *tokener;
	const char *flaw;
	size_t line, column; /* of the window's start, from 0 */
	char *next, *end;
	char window[WINDOW_SIZE + 1]; /* with a NUL at `end` */
};

struct known_text {
	struct gc_map_node node;
	json_object *frame;
};

static struct gc_map known_texts = GC_EMPTY_MAP;

static void slide_window(struct reader *reader)
{
	const char *line_start = reader->window;
	size_t unread = reader->end - reader->next;

	for (const char *end; (end = memchr(line_start, '\n', reader->next - line_start)); line_start = end + 1) {
		reader->line++;
		reader->column = 0;
	}
	reader->column += reader->next - line_start;
	reader->next = memmove(reader->window, reader->next, unread);
	reader->end = reader->next + unread + fread(reader->next + unread, 1, WINDOW_SIZE - unread, reader->file);
	*reader->end = '\0';
}

static bool has_more(struct reader *reader)
{
	if (reader->end - reader->next < LOOKAHEAD && !feof(reader->file) && !ferror(reader->file))
		slide_window(reader);
	return reader->next < reader->end;
}

static void skip_past(struct reader *reader, const char *mark)
{
	while (has_more(reader) && !gc_starts_with(reader->next, mark))
		reader->next++;
	reader->next += has_more(reader) ? strlen(mark) : 0;
}

/* The next character that is not space or a comment, or NUL at the end. */
static char peek(struct reader *reader)
{
	while (has_more(reader)) {
		size_t space = strspn(reader->next, " \t\r\n");

		if (space)
			reader->next += space;
		else if (*reader->next == '/' && (reader->next[1] == '/' || reader->next[1] == '*'))
			skip_past(reader, reader->next[1] == '/' ? "\n" : "*/");
		else
			break;
	}
	return *reader->next;
}

static bool accept(struct reader *reader, char wanted)
{
	bool found = peek(reader) == wanted;

	reader->next += found;
	return found;
}

static void fail(struct reader *reader, enum json_tokener_error error)
{
	if (!reader->flaw)
		reader->flaw = json_tokener_error_desc(has_more(reader) ? error : json_tokener_error_parse_eof);
}

static json_object *read_with_library(struct reader *reader)
{
	json_object *value = NULL;
	enum json_tokener_error error = json_tokener_continue;

	json_tokener_reset(reader->tokener);
	while (error == json_tokener_continue && has_more(reader)) {
		value = json_tokener_parse_ex(reader->tokener, reader->next, (int)(reader->end - reader->next));
		error = json_tokener_get_error(reader->tokener);
		reader->next += json_tokener_get_parse_end(reader->tokener);
	}
	if (error != json_tokener_success)
		fail(reader, error);
	return value;
}

/* Only a guess, which passes over the braces in the names of lambdas. 0 if there is none. */
static size_t likely_frame_length(const struct reader *reader)
{
	const char *limit = reader->next + gc_min(reader->end - reader->next, LOOKAHEAD);

	for (const char *end = reader->next; (end = memchr(end, '}', limit - end)); end++)
		if (strchr(",]\r\n", end[1]) && strchr("\"l \t\n", end[-1]))
			return end + 1 - reader->next;
	return 0;
}

static json_object *read_frame(struct reader *reader)
{
	size_t length = likely_frame_length(reader);
	uintptr_t key = gc_hash_bytes(0, reader->next, length) | 1;
	struct known_text *known = (struct known_text *)gc_map_find(&known_texts, key);
	if (known) {
		reader->next += length;
		return json_object_get(known->frame);
	}

	json_tokener_reset(reader->tokener);
	json_object *frame = json_tokener_parse_ex(reader->tokener, reader->next, (int)length);
	if (!frame || json_tokener_get_parse_end(reader->tokener) != length || !(known = gc_zalloc(sizeof(*known)))) {
		json_object_put(frame);
		return read_with_library(reader);
	}
	known->frame = gc_shared_frame(frame)->json;
	gc_map_insert(&known_texts, &known->node, key);
	json_object_put(frame);
	reader->next += length;
	return json_object_get(known->frame);
}

static json_object *read_value(struct reader *reader, int depth, bool is_stack);

static void read_member(struct reader *reader, json_object *object, int depth)
{
	json_object *key = peek(reader) == '"' ? read_with_library(reader) : NULL;

	if (key && accept(reader, ':'))
		gc_json_set(object, json_object_get_string(key),
			    read_value(reader, depth, gc_is_stack_name(json_object_get_string(key))));
	else
		fail(reader, key ? json_tokener_error_parse_object_key_sep : json_tokener_error_parse_object_key_name);
	json_object_put(key);
}

static json_object *read_value(struct reader *reader, int depth, bool is_stack)
{
	bool is_object = accept(reader, '{');

	if (!is_object && !accept(reader, '['))
		return read_with_library(reader);

	json_object *container = is_object ? json_object_new_object() : json_object_new_array_ext(1);
	char closer = is_object ? '}' : ']';
	if (depth == MAX_DEPTH)
		fail(reader, json_tokener_error_depth);
	while (!reader->flaw && !accept(reader, closer)) {
		if (is_object)
			read_member(reader, container, depth + 1);
		else
			gc_json_push(container, is_stack && peek(reader) == '{' ? read_frame(reader) :
										  read_value(reader, depth + 1, false));
		if (!reader->flaw && !accept(reader, ',') && peek(reader) != closer)
			fail(reader,
			     is_object ? json_tokener_error_parse_object_value_sep : json_tokener_error_parse_array);
	}
	return container;
}

static json_object *read_document(struct reader *reader)
{
	reader->next = reader->end = reader->window;
	has_more(reader);
	if (gc_starts_with(reader->next, "\xff\xfe") || gc_starts_with(reader->next, "\xfe\xff")) {
		reader->flaw = "it is UTF-16; save it as UTF-8";
		return NULL;
	}
	reader->next = gc_skip_byte_order_mark(reader->next);

	json_object *document = read_value(reader, 0, false);
	if (!reader->flaw && (peek(reader) || has_more(reader)))
		reader->flaw = "there is more after the report; give each report a file of its own";
	return document;
}

json_object *gc_read_json(const char *path, char **flaw)
{
	GC_AUTOFREE struct reader *reader = gc_zalloc(sizeof(*reader));

	if (!reader || !(reader->file = fopen(path, "re"))) {
		*flaw = gc_strdup(strerror(errno));
		return NULL;
	}
	reader->tokener = json_tokener_new();

	json_object *document = read_document(reader);
	slide_window(reader);
	if (ferror(reader->file))
		*flaw = gc_strdup(strerror(errno));
	else if (reader->flaw)
		*flaw = gc_format("%s, at line %zu, column %zu", reader->flaw, reader->line + 1, reader->column + 1);
	json_tokener_free(reader->tokener);
	fclose(reader->file);
	return document;
}
