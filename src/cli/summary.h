#pragma once

#include <stdio.h>

#include "cli/merge.h"

/* A few lines: the findings by rule, what was checked, and what could not be seen. */
void gc_print_summary(FILE *out, const struct gc_merged *merged);
/* The newest notes that did not fail the run, as context for a program that failed by itself. */
void gc_print_last_notes(FILE *out, const struct gc_merged *merged);
