/*
 * Who is shown the logical devices. A CUDA runtime compares the driver's answers with NVIDIA's private tables, and does
 * not start if they differ, so each runtime sees the one real GPU. It uses whichever context is current.
 */
#pragma once

#include "base/compiler.h"

enum gc_viewer {
	GC_VIEWER_PROGRAM = 1,
	GC_VIEWER_SHARED, /* a shared runtime, whose users get the devices from runtime/cudart-devices.c */
	GC_VIEWER_STATIC, /* a module with a static runtime inside, or one of NVIDIA's libraries */
};

enum gc_viewer gc_viewer_at(uintptr_t pc);
/* Once another module is known to hold a runtime. */
void gc_forget_viewers(void);

/* The module at `pc` has started one. Tells the user, unless it is a library that works with the devices. */
void gc_tell_of_static_runtime(uintptr_t pc);

/* Prints what does not work with logical devices and records it as a blind spot, the first time for each `told`. */
GC_PRINTF(2) void gc_tell_of_limit(atomic_bool *told, const char *format, ...);
