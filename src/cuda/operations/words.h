/*
 * Where a kernel's name and code do not show its pointers, its launches have to. The words that point into live blocks
 * at the first launch are followed from then on, each until it is seen to hold anything else but NULL. That gives up on
 * stale words, which change with whatever was on the stack before.
 */
#pragma once

#include "cuda/operations/arguments.h"

/* Call before the launch's accesses are described. It needs `arguments_readable`. */
void gc_learn_words(const struct gc_cuda_launch *launch);
