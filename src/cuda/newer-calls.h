/*
 * Entry points that are newer than the headers of this build, and so have no wrapper. Once the program uses one that
 * may create, destroy or order something, gpucheck's records have a gap.
 */
#pragma once

#include "base/compiler.h"

/* What to give a program that has looked such an entry point up, by its own name or its family's. */
void *gc_watch_newer_call(const char *name, void *address);
/* Whether there is such a gap, which is then a blind spot. */
bool gc_newer_call_was_used(void);
