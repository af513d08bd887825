/* This process's JSON file. The caller serializes these calls. */
#pragma once

#include "report/json.h"

/* A report's name is this, the id of the `gpucheck run` if there is one, and then what makes it unique. */
#define GC_REPORT_NAME_PREFIX "gpucheck-"

/* An empty file, which a full disk may still have room for, says that the report of this name lacks something. */
#define GC_UNWRITTEN_SUFFIX ".unwritten"

/* Makes that file, until a save records the trouble. It alone needs no lock, and it allocates nothing. */
void gc_report_file_mark_unwritten(void);
/* Links the file for a `gpucheck run`. */
void gc_report_file_announce(void);
/* Replaces the file in one step, so that it is valid at every moment. */
void gc_report_file_save(json_object *findings, bool at_exit);
/* Makes the next save start a new file. */
void gc_report_file_restart(void);
