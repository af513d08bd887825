/* The table of kinds, and what a death means for the records in the folders above state/. */
#include "cuda/graphs/capture.h"
#include "cuda/graphs/executable.h"
#include "cuda/memory/allocations.h"
#include "cuda/memory/peers.h"
#include "cuda/memory/verdict.h"
#include "cuda/state/context.h"
#include "cuda/state/function.h"
#include "cuda/state/module.h"
#include "cuda/state/stream.h"

static void context_emptied(struct gc_object *context)
{
	__atomic_add_fetch(&((struct gc_context *)context)->resets, 1, __ATOMIC_RELAXED);
	gc_allocations_free_in((struct gc_context *)context, &context->destroyed);
	gc_peer_access_end((struct gc_context *)context);
}

static void stream_died(struct gc_object *stream)
{
	gc_capture_leave((struct gc_stream *)stream);
	gc_stream_on_death(stream);
}

static void module_died(struct gc_object *module)
{
	gc_globals_free((struct gc_code_module *)module, &module->destroyed);
	gc_module_drop_image(module);
}

const struct gc_kind_info gc_kinds[GC_KIND_COUNT] = {
	[GC_KIND_CUcontext] = { "context", .size = sizeof(struct gc_context), .on_birth = gc_context_on_birth,
				.on_death = gc_context_on_death, .on_emptied = context_emptied },
	[GC_KIND_CUgreenCtx] = { "green context", .size = sizeof(struct gc_context), .on_birth = gc_context_on_birth,
				 .on_death = gc_context_on_death, .on_emptied = context_emptied },
	[GC_KIND_CUstream] = { "stream", .size = sizeof(struct gc_stream), .on_death = stream_died,
			       .on_recycle = gc_stream_on_recycle },
	[GC_KIND_CUevent] = { "event", .size = sizeof(struct gc_event), .has_context = true, .frequent = true,
			      .on_recycle = gc_event_on_recycle },
	[GC_KIND_CUmodule] = { "module", .size = sizeof(struct gc_code_module), .on_death = module_died,
			       .on_recycle = gc_module_drop_image },
	[GC_KIND_CUlibrary] = { "library", .size = sizeof(struct gc_code_module), .on_death = module_died,
				.on_recycle = gc_module_drop_image },
	[GC_KIND_CUfunction] = { "function", .size = sizeof(struct gc_function), .on_death = gc_function_on_death,
				 .on_recycle = gc_function_on_recycle },
	[GC_KIND_CUkernel] = { "kernel", .size = sizeof(struct gc_function), .on_recycle = gc_function_on_recycle },
	[GC_KIND_CUgraph] = { "graph", .size = sizeof(struct gc_object) },
	[GC_KIND_CUgraphExec] = { "executable graph", .size = sizeof(struct gc_executable),
				  .on_death = gc_executable_on_death, .on_recycle = gc_executable_on_death },
	[GC_KIND_CUmemoryPool] = { "memory pool", .size = sizeof(struct gc_memory_pool) },
	[GC_KIND_CUarray] = { "array", .size = sizeof(struct gc_object), .has_context = true },
	[GC_KIND_CUmipmappedArray] = { "mipmapped array", .size = sizeof(struct gc_object), .has_context = true },
	[GC_KIND_CUlinkState] = { "link state", .size = sizeof(struct gc_object), .has_context = true },
	[GC_KIND_CUexternalMemory] = { "external memory", .size = sizeof(struct gc_object), .has_context = true },
	[GC_KIND_CUexternalSemaphore] = { "external semaphore", .size = sizeof(struct gc_object), .has_context = true },
	[GC_KIND_NODE] = { "graph node", .size = sizeof(struct gc_node), .on_death = gc_node_on_death,
			   .on_recycle = gc_node_on_death },
};
