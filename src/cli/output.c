#include "cli/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "report/location.h"
#include "report/options.h"
#include "report/print.h"

enum { FORMAT = 512, OUTPUT, BASELINE, SOURCE_ROOT, GENERATE, MAX_OUTPUTS = 16 };

static void write_json(FILE *out, const struct gc_merged *merged)
{
	json_object *json = gc_merged_json(merged);

	fprintf(out, "%s\n", gc_json_serialize(json));
	json_object_put(json);
}

static const struct format {
	const char *name;
	const char *extension;
	void (*write)(FILE *out, const struct gc_merged *merged);
} formats[] = {
	{ "text", ".txt", gc_write_text },   { "json", ".json", write_json },	    { "sarif", ".sarif", gc_write_sarif },
	{ "junit", ".xml", gc_write_junit }, { "github", NULL, gc_write_github }, { "html", ".html", gc_write_html },
}, generated = { "suppressions", NULL, gc_write_suppressions };

static struct output {
	const struct format *format;
	const char *path; /* NULL for standard output */
} outputs[MAX_OUTPUTS];

static size_t output_count;
static const char *baseline_path;
static struct gc_merged baseline;
static char *source_root;

static const struct format *format_named(struct argp_state *state, const char *name)
{
	for (size_t i = 0; i < GC_COUNT(formats); i++)
		if (strcasecmp(formats[i].name, name) == 0)
			return &formats[i];
	argp_error(state, "--format takes text, json, sarif, junit, github or html");
	return NULL;
}

static const struct format *format_for(const char *path)
{
	for (size_t i = 0; path && i < GC_COUNT(formats); i++)
		if (formats[i].extension && gc_ends_with(path, formats[i].extension))
			return &formats[i];
	return &formats[0];
}

/* A format and a path that follow each other, in either order, make one output. */
static void add_output(struct argp_state *state, const struct format *format, const char *path)
{
	struct output *last = output_count ? &outputs[output_count - 1] : NULL;

	if (!last || (format ? last->format != NULL : last->path != NULL)) {
		if (output_count == MAX_OUTPUTS)
			argp_error(state, "give at most %d outputs", MAX_OUTPUTS);
		last = &outputs[output_count++];
	}
	if (format)
		last->format = format;
	else
		last->path = path;
}

static error_t parse(int key, char *value, struct argp_state *state)
{
	if (key == FORMAT || key == GENERATE)
		add_output(state, key == FORMAT ? format_named(state, value) : &generated, NULL);
	else if (key == OUTPUT)
		add_output(state, NULL, value);
	else if (key == BASELINE)
		baseline_path = value;
	else if (key != SOURCE_ROOT)
		return ARGP_ERR_UNKNOWN;
	else if (!(source_root = realpath(value, NULL)))
		argp_failure(state, GC_EXIT_TROUBLE, errno, "--source-root");
	return 0;
}

static const struct argp_option options[] = {
	{ "format", FORMAT, "FORMAT", 0,
	  "text, json, sarif, junit, github or html; may be repeated, each with its --output", 0 },
	{ "output", OUTPUT, "FILE", 0,
	  "where that goes (default: standard output); alone, its extension gives the format", 0 },
	{ "gen-suppressions", GENERATE, NULL, 0, "as a format: a suppression line for each failing finding", 0 },
	{ "baseline", BASELINE, "FILE", 0, "an earlier --format json; the findings in it do not fail", 0 },
	{ "source-root", SOURCE_ROOT, "DIR", 0, "what paths are made relative to (default: the enclosing git checkout)",
	  0 },
	{ 0 },
};

const struct argp gc_output_parser = { .options = options, .parser = parse };

static char *enclosing_checkout(void)
{
	char *directory = getcwd(NULL, 0);

	for (char *slash; directory && (slash = strrchr(directory, '/')); *slash = '\0') {
		GC_AUTOFREE char *marker = gc_format("%s/.git", directory);

		if (access(marker, F_OK) == 0)
			return directory;
	}
	free(directory);
	return getcwd(NULL, 0);
}

/* Appending, so that a file that is also an input is still whole. */
static bool can_write(const char *path)
{
	bool existed = access(path, F_OK) == 0;
	FILE *file = fopen(path, "ae");

	if (!file) {
		gc_complain("cannot write %s: %s", path, strerror(errno));
		return false;
	}
	fclose(file);
	return existed || unlink(path) == 0;
}

bool gc_output_prepare(void)
{
	if (!source_root)
		source_root = enclosing_checkout();
	for (size_t i = 0; i < output_count; i++)
		if (outputs[i].path && !can_write(outputs[i].path))
			return false;
	gc_merged_init(&baseline);
	if (baseline_path)
		gc_merge_file(&baseline, baseline_path);
	return !baseline.damaged;
}

/* With the severity, since a note does not excuse an error. */
static char *baseline_key(const json_object *finding)
{
	return gc_format("%s %s", gc_json_get_text(finding, "fingerprint"), gc_json_get_text(finding, "severity"));
}

void gc_apply_baseline(struct gc_merged *merged)
{
	json_object *allowed = json_object_new_object();

	/* By count, since two findings in one function share a fingerprint. */
	GC_JSON_FOREACH(finding, baseline.findings) {
		GC_AUTOFREE char *key = baseline_key(finding);

		gc_json_set(allowed, key, json_object_new_int64(gc_json_get_number(allowed, key) + 1));
	}
	GC_JSON_FOREACH(finding, merged->findings) {
		GC_AUTOFREE char *key = baseline_key(finding);
		bool known = gc_json_get_number(allowed, key) > 0;

		if (known)
			json_object_int_inc(gc_json_get(allowed, key), -1);
		gc_json_set(finding, "in_baseline", json_object_new_boolean(known));
	}
	json_object_put(allowed);
}

static bool write_output(const struct output *output, const struct gc_merged *merged)
{
	FILE *out = output->path ? fopen(output->path, "we") : stdout;

	if (out)
		(output->format ? output->format : format_for(output->path))->write(out, merged);
	if (out && fflush(out) == 0 && !ferror(out) && (out == stdout || fclose(out) == 0))
		return true;
	gc_complain("cannot write %s: %s", output->path ? output->path : "to standard output", strerror(errno));
	return false;
}

bool gc_output_write(const struct gc_merged *merged, bool by_default)
{
	bool written = true;

	for (size_t i = 0; i < gc_max(output_count, by_default); i++)
		written &= write_output(&outputs[i], merged);
	return written;
}

bool gc_output_shows_summary(void)
{
	for (size_t i = 0; i < output_count; i++)
		if (!outputs[i].path && outputs[i].format->write == gc_write_text)
			return true;
	return false;
}

int gc_findings_status(const struct gc_merged *merged)
{
	GC_JSON_FOREACH(finding, merged->findings)
		if (gc_fails(finding) && gc_options.exit_code)
			return gc_options.exit_code < 0 ? GC_EXIT_FINDINGS : gc_options.exit_code;
	return merged->trouble ? GC_EXIT_TROUBLE : EXIT_SUCCESS;
}

const char *gc_repository_path(const json_object *frame)
{
	const char *file = gc_json_get_text(frame, "file");
	size_t length = source_root ? strlen(source_root) : 0;

	if (!file || file[0] != '/')
		return file && file[0] != '<' && !gc_starts_with(file, "../") ?
			       file + (gc_starts_with(file, "./") ? 2 : 0) :
			       NULL;
	return length && strncmp(file, source_root, length) == 0 && file[length] == '/' ? file + length + 1 : NULL;
}

const json_object *gc_repository_location(const json_object *finding)
{
	static const char *const stacks[] = { "stack", "python_stack" };
	const json_object *location = gc_location_of(finding);

	for (size_t i = 0; i < GC_COUNT(stacks) && !gc_repository_path(location); i++)
		GC_JSON_FOREACH(frame, gc_json_get(finding, stacks[i]))
			if (gc_repository_path(frame) && gc_json_get_text(frame, "file")[0] == '/')
				return frame;
	return location;
}
