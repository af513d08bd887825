/*
 * Python's API for frames allocates and needs the GIL, and waiting for the GIL here could deadlock. But a thread's own
 * frames cannot change while it is in C, so they are read directly.
 */
#include "report/python.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/stack.h"
#include "base/text.h"

enum { NONE = -1, FRAME_OF_C_CODE = 3, STRING_LENGTH = 16, STRING_STATE = 32, MAX_STRING = 4096 };

/* Offsets into CPython's structures, which are fixed within a minor version. */
static const struct layout {
	const char *version;
	int thread_frame, through; /* the current frame, which may be behind one more pointer */
	int frame_code, frame_back, frame_instruction, frame_owner;
	int code_file, code_name, code_instructions;
	int ascii_data, wide_data;
} layouts[] = {
	{ "3.9.", 24, NONE, 32, 24, NONE, NONE, 104, 112, NONE, 48, 72 },
	{ "3.10.", 24, NONE, 32, 24, NONE, NONE, 104, 112, NONE, 48, 72 },
	{ "3.11.", 56, 8, 32, 48, 56, NONE, 112, 120, 184, 48, 72 },
	{ "3.12.", 56, 0, 0, 8, 56, 70, 112, 120, 192, 40, 56 },
	{ "3.13.", 72, NONE, 0, 8, 56, 70, 112, 120, 200, 40, 56 },
};

struct python {
	const struct layout *layout;
	const char *(*this_thread)(void);
	int (*is_initialized)(void);
	int (*frame_line)(const void *frame);
	int (*code_line)(const void *code, int offset);
};

typedef void frame_visitor(const struct layout *layout, const char *code, int line, void *argument);

static struct python find_python(void)
{
	const char *(*get_version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
	struct python python = {
		.this_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"),
		.is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized"),
		.frame_line = dlsym(RTLD_DEFAULT, "PyFrame_GetLineNumber"),
		.code_line = dlsym(RTLD_DEFAULT, "PyCode_Addr2Line"),
	};
	/* Free-threaded and reference-tracing builds have other layouts. */
	bool usable = get_version && python.this_thread && python.is_initialized && python.frame_line &&
		      python.code_line && !strstr(get_version(), "free-threading") &&
		      !dlsym(RTLD_DEFAULT, "_Py_ForgetReference");

	for (size_t i = 0; usable && i < GC_COUNT(layouts); i++)
		if (gc_starts_with(get_version(), layouts[i].version))
			python.layout = &layouts[i];
	dlerror();
	return python;
}

/* No lock, for dlsym takes the loader's. Threads that race here each look for themselves. */
static struct python known_python(void)
{
	static struct python known;
	static atomic_bool claimed;
	static atomic_bool ready;

	if (ready)
		return known;

	struct python found = find_python();
	if (!atomic_exchange(&claimed, true)) {
		known = found;
		ready = true;
	}
	return found;
}

static const char *pointer_at(const char *object, int offset)
{
	return object && offset != NONE ? *(const char *const *)(object + offset) : object;
}

static void walk(frame_visitor *visit, void *argument)
{
	struct python python = known_python();
	const struct layout *layout = python.layout;

	if (!layout || !python.is_initialized())
		return;

	const char *frame = pointer_at(pointer_at(python.this_thread(), layout->thread_frame), layout->through);
	for (size_t depth = 0; frame && depth < GC_STACK_MAX_DEPTH;
	     frame = pointer_at(frame, layout->frame_back), depth++) {
		const char *code = pointer_at(frame, layout->frame_code);

		if (layout->frame_owner != NONE && frame[layout->frame_owner] == FRAME_OF_C_CODE)
			continue;
		if (layout->frame_instruction == NONE)
			visit(layout, code, python.frame_line(frame), argument);
		else
			visit(layout, code,
			      python.code_line(code, (int)(pointer_at(frame, layout->frame_instruction) - code) -
							     layout->code_instructions),
			      argument);
	}
}

static void hash_frame(const struct layout *layout, const char *code, int line, void *hash)
{
	*(uint64_t *)hash = gc_hash_word(gc_hash_word(*(uint64_t *)hash, (uintptr_t)code), line);
}

uint64_t gc_python_stack_hash(void)
{
	uint64_t hash = 0;

	walk(hash_frame, &hash);
	return hash;
}

static char *put_utf8(char *out, uint32_t code)
{
	/* Python keeps a file name's undecodable bytes as lone surrogates. */
	if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
		*out = (char)code;
		return out + 1;
	}

	int following = 1 + (code >= 0x800) + (code >= 0x10000);
	*out++ = (char)(0xff80 >> following | code >> 6 * following);
	while (following--)
		*out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
	return out;
}

static json_object *string_json(const struct layout *layout, const char *string)
{
	uint32_t state = *(const uint32_t *)(string + STRING_STATE);
	size_t length = gc_min(*(const size_t *)(string + STRING_LENGTH), MAX_STRING);
	unsigned width = state >> 2 & 7;
	bool compact = state >> 5 & 1;
	const char *data = string + (state >> 6 & 1 ? layout->ascii_data : layout->wide_data);
	GC_AUTOFREE char *text = compact && width <= sizeof(uint32_t) ? gc_zalloc(4 * length + 1) : NULL;
	char *out = text;

	for (size_t i = 0; text && i < length; i++) {
		uint32_t code = 0;

		memcpy(&code, data + i * width, width);
		out = put_utf8(out, code);
	}
	return gc_json_text(text);
}

static void add_frame(const struct layout *layout, const char *code, int line, void *argument)
{
	json_object **stack = argument;

	if (!*stack)
		*stack = json_object_new_array();

	json_object *frame = gc_json_push(*stack, json_object_new_object());
	gc_json_set(frame, "function", string_json(layout, pointer_at(code, layout->code_name)));
	gc_json_set(frame, "file", string_json(layout, pointer_at(code, layout->code_file)));
	gc_json_set(frame, "line", json_object_new_int(line));
	gc_json_set(frame, "module", NULL);
	gc_json_set(frame, "offset", NULL);
}

json_object *gc_python_stack_json(void)
{
	json_object *stack = NULL;

	walk(add_frame, &stack);
	return stack;
}
