/* The temporary directory through which a run's processes reach it, whichever user they have become. */
#pragma once

#include "cli/merge.h"

/* Makes it and names it in the environment. NULL if it cannot be made, which a run can do without. */
char *gc_run_directory_open(void);
/*
 * Moves the reports that were written there into `report_dir`, merges what the links say (see trouble.h), and removes
 * the directory.
 */
void gc_run_directory_close(const char *path, const char *report_dir, struct gc_merged *merged);
