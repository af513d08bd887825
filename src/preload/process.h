/* The start, fork and exit of a process. Nothing is torn down, since libraries may call the driver to the very end. */
#pragma once

#include "base/compiler.h"

/* Reads the options and registers the fork and exit handlers, once. */
void gc_process_start(void);
/* Call before checking anything: it may come before gpucheck's constructor has run. */
void gc_process_uses_gpu(void);

/* Runs `check` at this process's exit, but not a forked child's, before the report is closed. There is room for one. */
void gc_process_at_exit(void (*check)(void));

/* The same, but only if its status is not 0, and also at _exit. The child of a vfork runs its parent's. */
void gc_process_at_failure(void (*check)(int status));
void gc_process_ends_with(int status);

/* Whether the calling thread is inside exit(), where objects die in an order that the program cannot choose. */
bool gc_process_exiting(void);

/* Registers the fork handlers, if gc_process_start has not yet. */
void gc_process_guard_forks(void);
bool gc_process_guards_forks(void);
