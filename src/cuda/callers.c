#include "cuda/callers.h"

#include "base/lock.h"
#include "base/memory.h"
#include "base/module.h"
#include "report/frame-table.h"
#include "report/frames.h"

static uintptr_t runtime_biases[256];
static size_t runtime_count;

bool gc_is_nvidia_library(uintptr_t address)
{
	static const char *const names[] = {
		"libcublas*",	"libcudnn*",	"libcufft*", "libcufile*", "libcupti*",	  "libcurand*", "libcusolver*",
		"libcusparse*", "libcutensor*", "libnccl*",  "libnpp*",	   "libnvinfer*", "libnvjpeg*", "libnvshmem*",
		"libnvcuvid*",	"libnvoptix*",	"libcudss*", "libnvcomp*", NULL,
	};

	return gc_module_matches(address, names);
}

bool gc_is_shared_runtime(uintptr_t address)
{
	return gc_module_matches(address, (const char *const[]){ "libcudart*.so*", NULL });
}

bool gc_is_driver(uintptr_t address)
{
	return gc_module_matches(address, (const char *const[]){ "libcuda.so*", NULL });
}

static bool is_runtime_bias(uintptr_t bias)
{
	for (size_t i = 0; i < gc_load(runtime_count); i++)
		if (runtime_biases[i] == bias)
			return true;
	return false;
}

void gc_note_runtime_at(uintptr_t pc)
{
	struct gc_module module;

	if (!gc_module_at(pc, &module))
		return;

	GC_LOCKED(GC_LOCK_STATE);
	if (is_runtime_bias(module.bias) || runtime_count == GC_COUNT(runtime_biases))
		return;
	runtime_biases[runtime_count] = module.bias;
	gc_store(runtime_count, runtime_count + 1);
}

bool gc_holds_runtime(uintptr_t pc)
{
	struct gc_module module;

	return gc_module_at(pc, &module) && is_runtime_bias(module.bias);
}

bool gc_is_runtime(uintptr_t pc)
{
	if (gc_is_shared_runtime(pc))
		return true;
	/* A program with a static runtime may also call the driver itself, which only its symbols can show. */
	return gc_holds_runtime(pc) && (gc_is_nvidia_library(pc) || !gc_is_named_program_code(pc));
}

/* 0 for none. */
static uintptr_t caller_of_runtime(const struct gc_stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (!gc_is_shared_runtime(stack->pcs[i]))
			return stack->pcs[i];
	return 0;
}

bool gc_made_by_nvidia_library(const struct gc_stack *stack)
{
	uintptr_t caller = caller_of_runtime(stack);

	return caller && gc_is_nvidia_library(caller);
}

bool gc_made_by_module(const struct gc_stack *stack, uintptr_t address)
{
	uintptr_t caller = caller_of_runtime(stack);

	return caller && gc_same_module(caller, address);
}

bool gc_made_by_foreign_code(const struct gc_stack *stack)
{
	struct gc_module module;
	GC_AUTOFREE char *path = gc_module_at(caller_of_runtime(stack), &module) ? gc_module_path(&module) : NULL;

	return gc_made_by_nvidia_library(stack) || (path && gc_is_foreign_module(path));
}

/* Only symbols could show where a static runtime ends, and those are not read for a correct program. */
size_t gc_depth_to_program(const struct gc_stack *stack)
{
	enum { PROGRAM_FRAMES = 3, STUB_FRAMES = 3, STATIC_RUNTIME_FRAMES = 6 };
	struct gc_module module;
	size_t depth = 0;

	while (depth < stack->depth &&
	       (gc_is_shared_runtime(stack->pcs[depth]) || gc_is_nvidia_library(stack->pcs[depth])))
		depth++;
	if (!depth && stack->depth && gc_module_at(stack->pcs[0], &module) && is_runtime_bias(module.bias))
		depth = STATIC_RUNTIME_FRAMES;
	return depth + (depth ? STUB_FRAMES : 0) + PROGRAM_FRAMES;
}
