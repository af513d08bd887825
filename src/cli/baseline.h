/* The findings that a project has accepted for now. */
#pragma once

#include "cli/merge.h"

/* Takes a baseline or any report. False after a complaint. */
bool gc_baseline_load(const char *path);
/* Marks the visits that the loaded baseline accepts, if one is loaded. */
void gc_baseline_apply(struct gc_merged *merged);
