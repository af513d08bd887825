#include "cli/callers.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/print.h"

enum { LISTED_TESTS = 8 };

bool gc_has_several_visits(const struct gc_caller *callers)
{
	return callers && (callers->next || callers->visits->next);
}

static void print_step(FILE *out, const json_object *frame)
{
	GC_AUTOFREE char *function = gc_short_function(frame);

	gc_print_inert(out, function ? function : "??");
	fputc(' ', out);
	gc_print_frame_place(out, frame);
}

void gc_print_caller(FILE *out, const struct gc_caller *caller, bool with_accepted)
{
	size_t tests = 0;

	GC_JSON_FOREACH(frame, caller->path) {
		fputs(frame_index ? " < " : "", out);
		print_step(out, frame);
	}
	for (const struct gc_visit *visit = caller->visits; visit; visit = visit->next) {
		if (!visit->test || (visit->in_baseline && !with_accepted) || tests++ >= LISTED_TESTS)
			continue;
		fputs(tests == 1 ? ", in " : ", ", out);
		gc_print_inert(out, visit->test);
	}
	if (tests > LISTED_TESTS)
		fprintf(out, " and %zu more tests", tests - LISTED_TESTS);
}

size_t gc_print_callers(FILE *out, const char *prefix, const struct gc_caller *callers, bool with_accepted, size_t most)
{
	size_t count = 0;

	for (const struct gc_caller *caller = callers; caller; caller = caller->next) {
		if ((!with_accepted && !gc_first_new_visit(caller)) || count++ >= most)
			continue;
		fputs(prefix, out);
		gc_print_caller(out, caller, with_accepted);
		fputc('\n', out);
	}
	if (count > most)
		fprintf(out, "%sand %zu more callers\n", prefix, count - most);
	return count;
}
