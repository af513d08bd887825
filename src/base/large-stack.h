#pragma once

#include "base/compiler.h"

/*
 * Runs `work` on a fresh stack with cancellation held off. libdw and the demangler need far more stack than a
 * program's thread may have, and file I/O under a lock must not be cancelled. Returns false, having run nothing, for
 * lack of memory.
 */
bool gc_on_large_stack(void (*work)(void *), void *argument);
