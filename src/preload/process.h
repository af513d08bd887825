/* The start, fork and exit of a process. Nothing is torn down, since libraries may call the driver to the very end. */
#pragma once

#include "base/compiler.h"

/* Reads the options and registers the fork and exit handlers, once. */
void gc_process_start(void);
/* Call before checking anything: it may come before gpucheck's constructor has run. */
void gc_process_uses_gpu(void);

/* Whether the calling thread is inside exit(), where objects die in an order that the program cannot choose. */
bool gc_process_exiting(void);
