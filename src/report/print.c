#include "report/print.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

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

void gc_print_frame(FILE *out, const json_object *frame)
{
	const char *function = gc_json_get_text(frame, "function");
	const char *file = gc_json_get_text(frame, "file");
	const char *module = gc_json_get_text(frame, "module");

	gc_print_inert(out, function ? function : "??");
	fputs("  ", out);
	if (file) {
		gc_print_inert(out, gc_base_name(file));
		fprintf(out, ":%" PRId64, gc_json_get_number(frame, "line"));
		return;
	}
	gc_print_inert(out, module ? gc_base_name(module) : "");
	print_field(out, module ? "+" : "", frame, "offset");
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
	fputc('\n', out);

	/* Under Python, most of the native stack is the interpreter's. */
	const json_object *python = gc_json_get(finding, "python_stack");
	size_t frames = gc_json_length(python) ? PRINTED_FRAMES_UNDER_PYTHON : PRINTED_FRAMES;
	if (gc_json_length(python)) {
		print_stack(out, python, PRINTED_FRAMES);
		fputs("  the native stack:\n", out);
	}
	print_stack(out, gc_json_get(finding, "stack"), frames);
	GC_JSON_FOREACH(related, gc_json_get(finding, "related")) {
		const json_object *stack = gc_json_get(related, "stack");

		print_field(out, "  ", related, "what");
		fputs(gc_json_length(stack) ? ":\n" : "\n", out);
		print_stack(out, stack, frames);
	}
	print_field(out, "  fix: ", finding, "fix");
	fputc('\n', out);
}

static bool started_without_stderr;

void gc_notice_closed_stderr(void)
{
	started_without_stderr = fcntl(STDERR_FILENO, F_GETFD) < 0;
}

void gc_write_stderr(const char *text, size_t size)
{
	if (!started_without_stderr)
		gc_write_all(STDERR_FILENO, text, size);
}

static void announce(const json_object *finding, const char *line)
{
	GC_AUTOFREE char *text = NULL;
	size_t size = 0;
	FILE *out = gc_allocated(open_memstream(&text, &size));

	if (!out)
		return;
	if (finding) {
		gc_print_finding(out, finding);
	} else {
		fputs("gpucheck: ", out);
		gc_print_inert(out, line);
		fputc('\n', out);
	}
	if (fclose(out) == 0 && gc_allocated(text))
		gc_write_stderr(text, size);
}

void gc_announce_finding(const json_object *finding)
{
	announce(finding, "");
}

void gc_complain(const char *format, ...)
{
	va_list arguments;
	GC_AUTOFREE char *line = NULL;

	va_start(arguments, format);
	gc_vappend(&line, format, arguments);
	va_end(arguments);
	if (line)
		announce(NULL, line);
}

void gc_complain_of_each(char *lines, const char *suffix)
{
	char *rest = lines;

	for (const char *line; (line = strsep(&rest, "\n"));)
		if (*line)
			gc_complain("%s%s", line, suffix);
	free(lines);
}
