/* Whose code is calling: the program's, a CUDA runtime's, or that of one of NVIDIA's libraries. Hold no lock. */
#pragma once

#include "base/stack.h"

/* The module at `pc` asked for NVIDIA's private tables, as only a CUDA runtime does. */
void gc_note_runtime_at(uintptr_t pc);

/* Whether this code is a CUDA runtime's, shared or static. */
GC_COLD bool gc_is_runtime(uintptr_t pc);
/* Whether the module has started a runtime of its own, whatever else is in it. */
bool gc_holds_runtime(uintptr_t pc);
/* Whether the innermost frame outside a shared cudart is in cuBLAS, cuDNN, NCCL or the like. */
bool gc_made_by_nvidia_library(const struct gc_stack *stack);
/* The same, or in a framework, an installed Python package or one of the system's libraries. */
bool gc_made_by_foreign_code(const struct gc_stack *stack);
/* Whether that frame is in the module that holds `address`. */
bool gc_made_by_module(const struct gc_stack *stack, uintptr_t address);
/* How many of a stack's frames it takes to get past the runtime and NVIDIA's libraries, and a little further. */
size_t gc_depth_to_program(const struct gc_stack *stack);
bool gc_is_nvidia_library(uintptr_t address);
bool gc_is_shared_runtime(uintptr_t address);
bool gc_is_driver(uintptr_t address);
