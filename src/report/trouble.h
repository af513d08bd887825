/* gpucheck's own failures, after which a finding may be missing, so that the run must not pass. */
#pragma once

#include <stdio.h>

#include "base/compiler.h"

/*
 * `gpucheck run` makes this directory, with its id appended. A process with something to say links its report there,
 * so that the run notices if the report ends up elsewhere or is deleted.
 */
#define GC_RUN_LINKS_PREFIX P_tmpdir "/gpucheck-run-"
/* Such a link with a name like this has the trouble's text for a target. */
#define GC_TROUBLE_LINK_PREFIX "trouble-"

/* Does nothing outside a `gpucheck run`. */
void gc_link_for_run(const char *name, const char *target);

/* Keeps, prints and links the process's first trouble, and returns whether this is it. It neither locks nor allocates.
 */
GC_PRINTF(1) bool gc_trouble(const char *format, ...);
/* NULL if there was none. */
const char *gc_trouble_text(void);
/* In a forked child. */
void gc_trouble_restart(void);
