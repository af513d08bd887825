#include "cuda/graphs/executable.h"
#include "cuda/state/context.h"
#include "cuda/state/function.h"
#include "cuda/state/module.h"
#include "cuda/state/stream.h"

const struct gc_kind_info gc_kinds[GC_KIND_COUNT] = {
	[GC_KIND_CUcontext] = { "context", sizeof(struct gc_context), .on_birth = gc_context_on_birth,
				.on_death = gc_context_on_death },
	[GC_KIND_CUgreenCtx] = { "green context", sizeof(struct gc_context), .on_birth = gc_context_on_birth,
				 .on_death = gc_context_on_death },
	[GC_KIND_CUstream] = { "stream", sizeof(struct gc_stream), .on_death = gc_stream_on_death,
			       .on_recycle = gc_stream_on_recycle },
	[GC_KIND_CUevent] = { "event", sizeof(struct gc_event), .has_context = true, .frequent = true,
			      .on_recycle = gc_event_on_recycle },
	[GC_KIND_CUmodule] = { "module", sizeof(struct gc_code_module), .on_death = gc_module_on_death,
			       .on_recycle = gc_module_drop_image },
	[GC_KIND_CUlibrary] = { "library", sizeof(struct gc_code_module), .on_death = gc_module_on_death,
				.on_recycle = gc_module_drop_image },
	[GC_KIND_CUfunction] = { "function", sizeof(struct gc_function), .on_death = gc_function_on_death,
				 .on_recycle = gc_function_on_recycle },
	[GC_KIND_CUkernel] = { "kernel", sizeof(struct gc_function), .on_recycle = gc_function_on_recycle },
	[GC_KIND_CUgraph] = { "graph", sizeof(struct gc_object) },
	[GC_KIND_CUgraphExec] = { "executable graph", sizeof(struct gc_executable), .on_death = gc_executable_on_death,
				  .on_recycle = gc_executable_on_death },
	[GC_KIND_CUmemoryPool] = { "memory pool", sizeof(struct gc_memory_pool) },
	[GC_KIND_CUarray] = { "array", sizeof(struct gc_object), .has_context = true },
	[GC_KIND_CUmipmappedArray] = { "mipmapped array", sizeof(struct gc_object), .has_context = true },
	[GC_KIND_CUlinkState] = { "link state", sizeof(struct gc_object), .has_context = true },
	[GC_KIND_CUexternalMemory] = { "external memory", sizeof(struct gc_object), .has_context = true },
	[GC_KIND_CUexternalSemaphore] = { "external semaphore", sizeof(struct gc_object), .has_context = true },
	[GC_KIND_NODE] = { "graph node", sizeof(struct gc_node), .on_death = gc_node_on_death,
			   .on_recycle = gc_node_on_death },
};
