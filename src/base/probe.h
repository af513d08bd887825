#pragma once

#include "base/compiler.h"

/* Whether the first and last of these bytes can be read without a fault. Costs system calls, and sets errno. */
bool gc_readable(const void *address, size_t size);

/* Whether the process runs under Valgrind, which blames the program for what gpucheck does. */
bool gc_under_valgrind(void);
