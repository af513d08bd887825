/* Findings and messages as text. */
#pragma once

#include <stdio.h>

#include "report/json.h"

void gc_print_finding(FILE *out, const json_object *finding);
/* "function  file:line", or as much of that as is known. */
void gc_print_frame(FILE *out, const json_object *frame);
/* The same without the function. */
void gc_print_frame_place(FILE *out, const json_object *frame);

/* These go to standard error in one write, unmixed with other processes' output. */
void gc_announce_finding(const json_object *finding);
/* One line, after "gpucheck: ". */
GC_PRINTF(1) void gc_complain(const char *format, ...);
/* gc_complain for each line of `lines`, which it frees. NULL has none. */
void gc_complain_of_each(char *lines, const char *suffix);
