#include "cuda/devices/viewers.h"

#include <errno.h>
#include <stdlib.h>

#include "base/keep-errno.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/module.h"
#include "base/text.h"
#include "cuda/callers.h"
#include "report/coverage.h"
#include "report/print.h"

enum { CACHE_BITS = 8, VIEWER_BITS = 2 };

/* Each is a call site's address, shifted, and its viewer. */
static _Atomic uint64_t cache[1 << CACHE_BITS];

GC_COLD static enum gc_viewer look_up(uintptr_t pc)
{
	GC_KEEP_ERRNO;

	if (gc_is_shared_runtime(pc))
		return GC_VIEWER_SHARED;
	if (gc_holds_runtime(pc) || gc_is_nvidia_library(pc) || gc_is_driver(pc))
		return GC_VIEWER_STATIC;
	return GC_VIEWER_PROGRAM;
}

enum gc_viewer gc_viewer_at(uintptr_t pc)
{
	_Atomic uint64_t *slot = &cache[pc * GC_HASH_MULTIPLIER >> (64 - CACHE_BITS)];
	uint64_t entry = *slot;

	if (gc_unlikely(entry >> VIEWER_BITS != pc))
		*slot = entry = pc << VIEWER_BITS | look_up(pc);
	return entry % (1 << VIEWER_BITS);
}

void gc_forget_viewers(void)
{
	for (size_t i = 0; i < GC_COUNT(cache); i++)
		cache[i] = 0;
}

void gc_tell_of_static_runtime(uintptr_t pc)
{
	static atomic_bool told_of_nccl;
	static atomic_bool told_of_static_runtime;
	struct gc_module module;

	if (gc_module_matches(pc, (const char *const[]){ "libnccl*", NULL }))
		gc_tell_of_limit(&told_of_nccl, "NCCL sees one GPU, and fails across logical devices; use gloo");
	else if (!gc_is_nvidia_library(pc) && gc_module_at(pc, &module))
		gc_tell_of_limit(&told_of_static_runtime,
				 "%s has a static CUDA runtime, which sees one GPU and not the logical devices; link "
				 "it with -cudart shared",
				 *module.name ? gc_base_name(module.name) : program_invocation_short_name);
}

void gc_tell_of_limit(atomic_bool *told, const char *format, ...)
{
	GC_AUTOFREE char *text = NULL;
	va_list arguments;

	if (atomic_exchange(told, true))
		return;
	va_start(arguments, format);
	gc_vappend(&text, format, arguments);
	va_end(arguments);
	if (!text)
		return;
	gc_complain("%s", text);
	gc_blind_spot("%s", text);
}
