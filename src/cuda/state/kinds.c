#include "cuda/graphs/executable.h"
#include "cuda/state/context.h"
#include "cuda/state/function.h"
#include "cuda/state/module.h"
#include "cuda/state/stream.h"

const struct gc_kind_info gc_kinds[GC_KIND_COUNT] = {
	[GC_KIND_CUcontext] = { "context", .size = sizeof(struct gc_context), .on_birth = gc_context_on_birth,
				.on_death = gc_context_on_death },
	[GC_KIND_CUgreenCtx] = { "green context", .size = sizeof(struct gc_context), .on_birth = gc_context_on_birth,
				 .on_death = gc_context_on_death },
	[GC_KIND_CUstream] = { "stream", .size = sizeof(struct gc_stream), .on_death = gc_stream_on_death,
			       .on_recycle = gc_stream_on_recycle },
	[GC_KIND_CUevent] = { "event", .size = sizeof(struct gc_event), .has_context = true, .frequent = true,
			      .on_recycle = gc_event_on_recycle },
	[GC_KIND_CUmodule] = { "module", .size = sizeof(struct gc_code_module), .on_death = gc_module_on_death,
			       .on_recycle = gc_module_drop_image },
	[GC_KIND_CUlibrary] = { "library", .size = sizeof(struct gc_code_module), .on_death = gc_module_on_death,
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
