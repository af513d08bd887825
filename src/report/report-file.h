/* This process's JSON file. The caller serializes these calls. */
#pragma once

#include <stdio.h>

#include "report/json.h"

/* A report's name is this, the id of the `gpucheck run` if there is one, and then what makes it unique. */
#define GC_REPORT_NAME_PREFIX "gpucheck-"

/*
 * `gpucheck run` makes this directory, with its id appended. A process with something to say links its report there,
 * so that the run notices if the report ends up elsewhere, is deleted or cannot be written.
 */
#define GC_RUN_LINKS_PREFIX P_tmpdir "/gpucheck-run-"

/* Makes that link, under a `gpucheck run`. */
void gc_report_file_announce(void);
/* Replaces the file in one step, so that it is valid at every moment. Complains of the first failure only. */
void gc_report_file_save(json_object *findings, bool complete);
/* Makes the next save start a new file. */
void gc_report_file_restart(void);
