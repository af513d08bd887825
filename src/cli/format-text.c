/* The formats that are plain lines: text, GitHub's annotations and suppressions. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "report/location.h"
#include "report/print.h"

enum { MAX_SOURCE_SIZE = 16 << 20, MAX_SHOWN_LENGTH = 200, LISTED_PROCESSES = 64 };

static void print_source_line(FILE *out, const json_object *frame)
{
	const char *path = gc_json_get_text(frame, "file");
	int64_t wanted = gc_json_get_number(frame, "line");
	struct stat status;
	size_t size;
	GC_AUTOFREE char *source = path && stat(path, &status) == 0 && S_ISREG(status.st_mode) ?
					   gc_read_file(path, MAX_SOURCE_SIZE, &size) :
					   NULL;
	char *rest = source;
	char *line = NULL;

	for (int64_t number = 1; number <= wanted && (line = strsep(&rest, "\n")); number++)
		continue;
	if (!line)
		return;
	line = gc_trim(line);
	line[strnlen(line, MAX_SHOWN_LENGTH)] = '\0';
	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	fputs("  at ", out);
	gc_print_inert(out, gc_repository_path(frame) ? gc_repository_path(frame) : path);
	fprintf(out, ":%" PRId64 " | ", wanted);
	gc_print_inert(out, line);
	fputc('\n', out);
}

static void print_processes(FILE *out, const json_object *finding)
{
	const json_object *processes = gc_json_get(finding, "processes");

	fprintf(out, "  seen %" PRId64 " time%s", gc_json_get_number(finding, "count"),
		gc_json_get_number(finding, "count") == 1 ? "" : "s");
	GC_JSON_FOREACH(process, processes) {
		const char *host = gc_json_get_text(process, "host");

		if (process_index == LISTED_PROCESSES)
			fprintf(out, " and %zu more", gc_json_length(processes) - process_index);
		if (process_index >= LISTED_PROCESSES)
			continue;
		fputs(process_index ? ", " : ", in ", out);
		if (gc_json_get(process, "rank")) {
			fprintf(out, "rank %" PRId64, gc_json_get_number(process, "rank"));
			continue;
		}
		fprintf(out, "pid %" PRId64 " on ", gc_json_get_number(process, "pid"));
		gc_print_inert(out, host ? host : "?");
	}
	fputs(gc_in_baseline(finding) ? "; in the baseline\n" : "\n", out);
}

char *gc_finding_text(const json_object *finding)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	gc_print_finding(out, finding);
	print_source_line(out, gc_location_of(finding));
	print_processes(out, finding);
	fclose(out);
	return text;
}

void gc_write_text(FILE *out, const struct gc_merged *merged)
{
	static const char *const colours[] = {
		[GC_NOTE] = "\033[1;36m", [GC_WARNING] = "\033[1;35m", [GC_ERROR] = "\033[1;31m"
	};
	const char *no_colour = getenv("NO_COLOR");
	bool colour = isatty(fileno(out)) && !(no_colour && *no_colour);

	GC_JSON_FOREACH(finding, merged->findings) {
		GC_AUTOFREE char *text = gc_in_baseline(finding) ? NULL : gc_finding_text(finding);
		int headline = text ? (int)strcspn(text, "\n") : 0;

		if (text)
			fprintf(out, "%s%.*s%s%s\n", colour ? colours[gc_severity_of(finding)] : "", headline, text,
				colour ? "\033[0m" : "", text + headline);
	}
	gc_print_summary(out, merged);
}

static void print_percent_encoded(FILE *out, const char *text, const char *special)
{
	for (; text && *text; text++)
		if (strchr(special, *text))
			fprintf(out, "%%%02X", *text);
		else
			fputc((unsigned char)*text < ' ' ? '?' : *text, out);
}

void gc_write_github(FILE *out, const struct gc_merged *merged)
{
	static const char *const commands[] = { [GC_NOTE] = "notice", [GC_WARNING] = "warning", [GC_ERROR] = "error" };

	GC_JSON_FOREACH(finding, merged->findings) {
		const json_object *location = gc_repository_location(finding);

		/* GitHub shows only a few annotations, and notes would crowd out the rest. */
		if (gc_in_baseline(finding) || (gc_severity_of(finding) == GC_NOTE && !gc_fails(finding)))
			continue;
		fprintf(out, "::%s ", commands[gc_severity_of(finding)]);
		if (gc_repository_path(location)) {
			fputs("file=", out);
			print_percent_encoded(out, gc_repository_path(location), "%\r\n:,");
			fprintf(out, ",line=%" PRId64 ",", gc_json_get_number(location, "line"));
		}
		fputs("title=gpucheck ", out);
		print_percent_encoded(out, gc_json_get_text(finding, "rule"), "%\r\n:,");
		fputs("::", out);

		GC_AUTOFREE char *text = gc_finding_text(finding);
		print_percent_encoded(out, text ? gc_trim(text) : NULL, "%\r\n");
		fputc('\n', out);
	}
}

/* The narrowest name that outlasts a rebuild. */
static const char *name_to_suppress(const json_object *finding)
{
	const json_object *location = gc_location_of(finding);
	const char *function = gc_json_get_text(location, "function");
	const char *path = gc_frame_path(location);

	/* main and <module> are in every stack. */
	if (function && strcmp(function, "main") != 0 && function[0] != '<')
		return function;
	if (gc_json_get_text(finding, "kernel"))
		return gc_json_get_text(finding, "kernel");
	return path ? gc_base_name(path) : "*";
}

void gc_write_suppressions(FILE *out, const struct gc_merged *merged)
{
	json_object *written = json_object_new_object();

	GC_JSON_FOREACH(finding, merged->findings) {
		GC_AUTOFREE char *line =
			gc_format("%s:^%s$", gc_json_get_text(finding, "rule"), name_to_suppress(finding));

		if (!gc_fails(finding) || !line || gc_json_get(written, line))
			continue;
		gc_json_set(written, line, json_object_new_boolean(true));
		for (const char *c = line; *c; c++)
			fputc((unsigned char)*c < ' ' ? '*' : *c, out);
		fputc('\n', out);
	}
	json_object_put(written);
}
