#include "report/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "report/stderr.h"

/* The report has the rest. */
enum { PRINTED_FRAMES = 16, PRINTED_FRAMES_UNDER_PYTHON = 6 };

static void print_field(FILE *out, const char *before, const json_object *object, const char *key)
{
	const char *text = gc_json_get_text(object, key);

	if (!text)
		return;
	fputs(before, out);
	gc_print_inert(out, text);
}

void gc_print_frame_place(FILE *out, const json_object *frame)
{
	const char *file = gc_json_get_text(frame, "file");
	const char *module = gc_json_get_text(frame, "module");

	if (file) {
		gc_print_inert(out, gc_base_name(file));
		fprintf(out, ":%" PRId64, gc_json_get_number(frame, "line"));
		return;
	}
	gc_print_inert(out, module ? gc_base_name(module) : "");
	print_field(out, module ? "+" : "", frame, "offset");
}

void gc_print_frame(FILE *out, const json_object *frame)
{
	const char *function = gc_json_get_text(frame, "function");

	gc_print_inert(out, function ? function : "??");
	fputs("  ", out);
	gc_print_frame_place(out, frame);
}

static void print_stack(FILE *out, const json_object *stack, size_t most)
{
	GC_JSON_FOREACH(frame, stack) {
		if (frame_index == most) {
			fprintf(out, "    and %zu more frames\n", gc_json_length(stack) - frame_index);
			return;
		}
		fprintf(out, "    #%zu ", frame_index);
		gc_print_frame(out, frame);
		fputc('\n', out);
	}
}

/* Of a finding or a related place. Under Python, most of the native stack is the interpreter's. */
static void print_stacks(FILE *out, const json_object *place)
{
	const json_object *python = gc_json_get(place, "python_stack");
	const json_object *native = gc_json_get(place, "stack");

	print_stack(out, python, PRINTED_FRAMES);
	if (gc_json_length(python) && gc_json_length(native))
		fputs("  the native stack:\n", out);
	print_stack(out, native, gc_json_length(python) ? PRINTED_FRAMES_UNDER_PYTHON : PRINTED_FRAMES);
}

static void print_launch(FILE *out, json_object *launch)
{
	if (!json_object_is_type(launch, json_type_object))
		return;
	json_object_object_foreach(launch, name, sizes) {
		fputs(", ", out);
		gc_print_inert(out, name);
		GC_JSON_FOREACH(size, sizes)
			fprintf(out, "%s%" PRIu64, size_index ? "," : " (", json_object_get_uint64(size));
		fputc(')', out);
	}
}

void gc_print_finding(FILE *out, const json_object *finding)
{
	print_field(out, "gpucheck: ", finding, "severity");
	print_field(out, ": ", finding, "rule");
	print_field(out, ": ", finding, "message");
	print_field(out, "\n    in ", finding, "api");
	print_launch(out, gc_json_get(finding, "launch"));
	print_field(out, "\n    in the test ", finding, "test");
	print_field(out, "\n    lowered by a blind spot from: ", finding, "lowered_from");
	fputc('\n', out);

	print_stacks(out, finding);
	GC_JSON_FOREACH(related, gc_json_get(finding, "related")) {
		bool has_place = gc_json_length(gc_json_get(related, "stack")) || gc_json_get(related, "python_stack");

		print_field(out, "  ", related, "what");
		fputs(has_place ? ":\n" : "\n", out);
		print_stacks(out, related);
	}
	print_field(out, "  fix: ", finding, "fix");
	fputc('\n', out);
}

static void announce(void (*print)(FILE *out, const void *subject), const void *subject)
{
	GC_AUTOFREE char *text = gc_printed(print, subject);

	if (text)
		gc_write_stderr(text, strlen(text));
}

static void print_finding(FILE *out, const void *finding)
{
	gc_print_finding(out, finding);
}

void gc_announce_finding(const json_object *finding)
{
	announce(print_finding, finding);
}

static void print_complaint(FILE *out, const void *line)
{
	fputs("gpucheck: ", out);
	gc_print_inert(out, line);
	fputc('\n', out);
}

void gc_complain(const char *format, ...)
{
	va_list arguments;
	GC_AUTOFREE char *line = NULL;

	va_start(arguments, format);
	gc_vappend(&line, format, arguments);
	va_end(arguments);
	if (line)
		announce(print_complaint, line);
}

void gc_complain_of_each(char *lines, const char *suffix)
{
	char *rest = lines;

	for (const char *line; (line = strsep(&rest, "\n"));)
		if (*line)
			gc_complain("%s%s", line, suffix);
	free(lines);
}
