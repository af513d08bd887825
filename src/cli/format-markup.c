/* JUnit XML and the HTML page. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/summary.h"

/* For text that is already inert, but may have several lines. */
static void print_lines(FILE *out, const char *text)
{
	for (; text && *text; text++)
		if (strchr("&<>\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
}

static void print_captured(FILE *out, void (*print)(FILE *, const void *), const void *subject)
{
	GC_AUTOFREE char *text = gc_printed(print, subject);

	print_lines(out, text);
}

static void print_inert(FILE *out, const void *text)
{
	gc_print_inert(out, text ? text : "");
}

static void print_summary(FILE *out, const void *merged)
{
	gc_print_summary(out, merged);
}

static void print_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	print_captured(out, print_inert, value);
	fputc('"', out);
}

/* CI systems take two cases with one class and name for the same. `taken` counts those that have been given. */
static char *unique_case_name(const json_object *finding, const char *class_name, json_object *taken)
{
	const char *kernel = gc_json_get_text(finding, "kernel");
	const char *subject = kernel ? kernel : gc_json_get_text(finding, "api");
	char *name = gc_format("%s: %s", gc_json_get_text(finding, "rule"), subject ? subject : "");
	GC_AUTOFREE char *key = gc_format("%s %s", class_name, name);
	int64_t ordinal = key ? gc_json_tally(taken, key, 1) : 0;

	if (ordinal > 1)
		gc_append(&name, " #%" PRId64, ordinal);
	return name;
}

static void print_test_case(FILE *out, const struct gc_merged *merged, const json_object *finding, json_object *taken)
{
	const char *test = gc_json_get_text(finding, "test");
	const char *class_name = test ? test : "gpucheck";
	GC_AUTOFREE char *name = unique_case_name(finding, class_name, taken);
	GC_AUTOFREE char *text = gc_finding_text(merged, finding);

	fputs("<testcase", out);
	print_attribute(out, "classname", class_name);
	print_attribute(out, "name", name);
	fputs(gc_fails(finding) ? "><failure" : "><system-out", out);
	if (gc_fails(finding)) {
		print_attribute(out, "type", gc_json_get_text(finding, "rule"));
		print_attribute(out, "message", gc_json_get_text(finding, "message"));
	}
	fputc('>', out);
	print_lines(out, text);
	fprintf(out, "</%s></testcase>\n", gc_fails(finding) ? "failure" : "system-out");
}

void gc_write_junit(FILE *out, const struct gc_merged *merged)
{
	json_object *taken = json_object_new_object();
	size_t cases = 1; /* for the coverage */
	size_t failures = 0;

	GC_JSON_FOREACH(finding, merged->findings) {
		cases += !gc_is_context(finding);
		failures += gc_fails(finding);
	}
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"<testsuite name=\"gpucheck\" tests=\"%zu\" failures=\"%zu\" errors=\"%d\">\n",
		cases, failures, gc_merged_trouble(merged) != NULL);
	GC_JSON_FOREACH(finding, merged->findings)
		if (!gc_is_context(finding))
			print_test_case(out, merged, finding, taken);
	json_object_put(taken);
	fputs("<testcase classname=\"gpucheck\" name=\"coverage\">", out);
	if (gc_merged_trouble(merged)) {
		fputs("<error", out);
		print_attribute(out, "message", gc_merged_trouble(merged));
		fputs("/>", out);
	}
	fputs("<system-out>", out);
	print_captured(out, print_summary, merged);
	fputs("</system-out></testcase>\n</testsuite>\n</testsuites>\n", out);
}

static const char page_start[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>gpucheck report</title>\n"
	"<meta name=\"viewport\" content=\"width=device-width\">\n<style>\n"
	":root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }\n"
	"body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }\n"
	"pre, summary { white-space: pre-wrap; overflow-wrap: anywhere } pre { font-size: 13px }\n"
	"form { display: flex; flex-wrap: wrap; gap: 1rem } select { max-width: 20rem }\n"
	"details { border-left: 4px solid #888; background: #8881; margin: .7rem 0; padding: .5rem .8rem }\n"
	"summary { cursor: pointer } .error { border-color: #d33 } .warning { border-color: #d90 }\n"
	"</style>\n<h1>gpucheck report</h1>\n<pre>";

static const char page_filters[] = "</pre>\n<form><label>Rule <select name=\"rule\"></select></label>\n"
				   "<label>Kernel <select name=\"kernel\"></select></label>\n"
				   "<label>Test <select name=\"test\"></select></label><output></output></form>\n";

static const char page_end[] =
	"<script>\n"
	"const findings = [...document.querySelectorAll('details')], menus = "
	"[...document.querySelectorAll('select')];\n"
	"function filter() {\n"
	"  for (const f of findings) f.hidden = menus.some(m => m.value && m.value !== f.dataset[m.name]);\n"
	"  document.querySelector('output').value = `${findings.filter(f => !f.hidden).length} of ${findings.length} "
	"shown`;\n"
	"}\n"
	"for (const menu of menus) {\n"
	"  menu.add(new Option('all', ''));\n"
	"  for (const value of [...new Set(findings.map(f => f.dataset[menu.name]))].sort())\n"
	"    if (value) menu.add(new Option(value, value));\n"
	"  menu.onchange = filter;\n"
	"}\n"
	"filter();\n"
	"</script>\n</html>\n";

void gc_write_html(FILE *out, const struct gc_merged *merged)
{
	fputs(page_start, out);
	print_captured(out, print_summary, merged);
	fputs(page_filters, out);
	GC_JSON_FOREACH(finding, merged->findings) {
		GC_AUTOFREE char *text = gc_finding_text(merged, finding);
		const char *severity = gc_severity_name(gc_severity_of(finding));

		fprintf(out, "<details class=\"%s\"%s", severity, gc_fails(finding) ? " open" : "");
		print_attribute(out, "data-rule", gc_json_get_text(finding, "rule"));
		print_attribute(out, "data-kernel", gc_json_get_text(finding, "kernel"));
		print_attribute(out, "data-test", gc_json_get_text(finding, "test"));
		fprintf(out, "><summary><b>%s: ", severity);
		print_captured(out, print_inert, gc_json_get_text(finding, "rule"));
		fputs("</b> ", out);
		print_captured(out, print_inert, gc_json_get_text(finding, "message"));
		fputs("</summary><pre>", out);
		print_lines(out, text ? strchr(text, '\n') : NULL);
		fputs("</pre></details>\n", out);
	}
	fputs(page_end, out);
}
