/* What include/gpucheck.h calls. */
#include <stdlib.h>

#include "base/keep-errno.h"
#include "base/lock.h"
#include "cuda/graphs/capture.h"
#include "cuda/memory/pool.h"

GC_EXPORT void gpucheck_pool_alloc(const void *address, size_t size);
GC_EXPORT void gpucheck_pool_free(const void *address);
GC_EXPORT void gpucheck_pool_keep_for_graph(const void *address);
GC_EXPORT void gpucheck_name_buffer(const void *address, const char *name);
GC_EXPORT void gpucheck_name_stream(const void *handle, const char *name);

GC_HOT void gpucheck_pool_alloc(const void *address, size_t size)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	struct gc_origin origin = gc_pool_origin();
	gc_pool_handed_out((struct gc_range){ (uintptr_t)address, size }, &origin);
}

GC_HOT void gpucheck_pool_free(const void *address)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	struct gc_origin origin = gc_pool_origin();
	gc_pool_took_back((uintptr_t)address, &origin, gc_load(gc_captures));
}

void gpucheck_pool_keep_for_graph(const void *address)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	gc_pool_keeps_for_graph((uintptr_t)address);
}

void gpucheck_name_buffer(const void *address, const char *name)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	gc_block_set_name((uintptr_t)address, name);
}

void gpucheck_name_stream(const void *handle, const char *name)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	struct gc_stream *stream = gc_object_find(GC_KIND_CUstream, handle);
	GC_LOCKED(GC_LOCK_STATE);

	if (!stream)
		return;
	free(stream->name);
	stream->name = gc_strdup(name);
}
