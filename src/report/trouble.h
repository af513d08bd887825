/* gpucheck's own failures, after which a finding may be missing, so that the run must not pass. */
#pragma once

#include "base/compiler.h"

/*
 * A process tells `gpucheck run` something by a symbolic link in the run's directory, which needs no descriptor and no
 * room on the disk. The name starts with one of these, and the target is the message.
 */
#define GC_LINK_REPORT "report-" /* a report with findings, so that the run notices if it is elsewhere or deleted */
#define GC_LINK_TROUBLE "trouble-"
#define GC_LINK_BLIND_SPOT "blind-spot-"

/* Does nothing outside a `gpucheck run`, or for a message that was sent before. It neither locks nor allocates. */
void gc_link_for_run(const char *kind, const char *message);

/* Keeps, prints and links the process's first trouble, and returns whether this is it. It neither locks nor allocates.
 */
GC_PRINTF(1) bool gc_trouble(const char *format, ...);
/* NULL if there was none. */
const char *gc_trouble_text(void);
/* In a forked child. */
void gc_trouble_restart(void);
