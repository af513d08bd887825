/* The callers of a finding as text. */
#pragma once

#include "report/ledger.h"

/* Whether there is more to tell than the finding's own stack and test do. */
bool gc_has_several_visits(const struct gc_caller *callers);
/* "upload app.c:7 < main app.c:30, in the tests a, b", on one line with no break at the end. */
void gc_print_caller(FILE *out, const struct gc_caller *caller, bool with_accepted);
/* That line after `prefix` for each, leaving out what is in the baseline unless `with_accepted`. Returns how many. */
size_t gc_print_callers(FILE *out, const char *prefix, const struct gc_caller *callers, bool with_accepted,
			size_t most);
