#include "cuda/memory/transfer.h"

#include "base/lock.h"
#include "cuda/graphs/capture.h"
#include "cuda/memory/accepted.h"
#include "cuda/rules/handles.h"
#include "cuda/rules/ordering.h"

static atomic_bool all_wait;

void gc_transfers_may_wait(void)
{
	all_wait = true;
}

static enum gc_side side_of(CUmemorytype type)
{
	switch (type) {
	case CU_MEMORYTYPE_HOST:
		return GC_SIDE_HOST;
	case CU_MEMORYTYPE_DEVICE:
		return GC_SIDE_DEVICE;
	case CU_MEMORYTYPE_UNIFIED:
		return GC_SIDE_EITHER;
	default:
		return GC_SIDE_NONE;
	}
}

#define ACCESS_OF(copy, end, title)                                                                        \
	{                                                                                                  \
		.side = side_of((copy)->end##MemoryType), .name = (title),                                 \
		.address = ((copy)->end##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(copy)->end##Host : \
									    (copy)->end##Device) +         \
			   ((copy)->end##Z * (copy)->end##Height + (copy)->end##Y) * (copy)->end##Pitch +  \
			   (copy)->end##XInBytes,                                                          \
		.pitch = (copy)->end##Pitch, .slice_pitch = (copy)->end##Pitch * (copy)->end##Height,      \
	}

struct gc_transfer gc_transfer_of_copy(const CUDA_MEMCPY3D *copy)
{
	if (!copy)
		return (struct gc_transfer){ 0 };
	return (struct gc_transfer){
		.destination = ACCESS_OF(copy, dst, "the destination"),
		.source = ACCESS_OF(copy, src, "the source"),
		.width = copy->WidthInBytes,
		.height = copy->Height,
		.depth = copy->Depth,
	};
}

struct gc_transfer gc_transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill)
{
	uint64_t width;

	if (!fill)
		return (struct gc_transfer){ 0 };
	return (struct gc_transfer){
		.destination = { .side = GC_SIDE_DEVICE,
				 .name = "dstDevice",
				 .address = fill->dst,
				 .pitch = fill->pitch },
		.width = __builtin_mul_overflow(fill->width, fill->elementSize, &width) ? UINT64_MAX : width,
		.height = fill->height,
		.depth = 1,
	};
}

static bool is_pageable(const struct gc_access *access)
{
	return !access->allocation && (access->side == GC_SIDE_HOST || access->side == GC_SIDE_EITHER);
}

static bool is_host(const struct gc_access *access)
{
	return access->allocation ? gc_is_host_memory(access->allocation) : is_pageable(access);
}

static bool may_be_host(const struct gc_access *access)
{
	const struct gc_block *memory = access->allocation;

	if (!memory || access->side == GC_SIDE_HOST)
		return access->side == GC_SIDE_HOST || is_pageable(access);
	return memory->device < 0 || gc_is_host_memory(memory) || memory->kind == GC_MEMORY_MANAGED ||
	       memory->kind == GC_MEMORY_OPAQUE;
}

/* As the driver's "API synchronization behavior" has it: copies between device memory and fills do not wait. */
static bool host_waits(const struct gc_call *call, const struct gc_transfer *transfer)
{
	if (call->api->async)
		return is_pageable(&transfer->destination) ||
		       (is_host(&transfer->destination) && is_host(&transfer->source));
	return all_wait || may_be_host(&transfer->destination) || may_be_host(&transfer->source);
}

static void record_use(struct gc_block *allocation, struct gc_stream *stream)
{
	if (gc_copy_needs_order(allocation, stream->object.context->root) && !allocation->freed)
		gc_record_use(allocation, stream, gc_order_stamp(stream), NULL);
}

static void record(struct gc_call *call, struct gc_stream *stream, const struct gc_transfer *transfer)
{
	struct gc_block *destination = transfer->destination.allocation;

	gc_order_enqueue(stream);
	record_use(destination, stream);
	if (!transfer->source_read_in_call)
		record_use(transfer->source.allocation, stream);
	if (!host_waits(call, transfer))
		return;
	gc_order_stream_done(stream);
	/* The call returns once the data is staged, while the last of it is still on its way. */
	if (destination && destination->kind == GC_MEMORY_DEVICE && is_pageable(&transfer->source) && !all_wait) {
		gc_store(destination->ready, gc_order_stamp(stream));
		if (gc_load(destination->accepted_on)) {
			GC_LOCKED(GC_LOCK_STATE);
			gc_withdraw(destination);
		}
	}
}

static void check_all(struct gc_call *call, const struct gc_stream *stream, struct gc_transfer *transfers, size_t count)
{
	for (size_t i = 0; i < count && !call->check.explained; i++)
		gc_check_transfer(call, stream, &transfers[i]);
}

bool gc_accept_transfer(const struct gc_call *call, CUstream handle, struct gc_transfer transfer)
{
	struct gc_stream *stream = call->api->async ? gc_ordinary_stream(call, handle) : NULL;

	if (gc_unlikely(!stream || !gc_transfer_passes(&transfer) || host_waits(call, &transfer) ||
			gc_copy_needs_order(transfer.destination.allocation, stream->root) ||
			gc_copy_needs_order(transfer.source.allocation, stream->root)))
		return false;
	gc_order_count(&stream->order);
	return true;
}

void gc_run_transfers(struct gc_call *call, CUstream handle, struct gc_transfer *transfers, size_t count)
{
	struct gc_stream *stream = gc_use_stream(call, handle);

	check_all(call, stream, transfers, count);
	if (gc_unlikely(!gc_forward(call))) {
		call->check.pass = GC_PASS_REFUSED;
		if (call->result == CUDA_ERROR_INVALID_VALUE)
			check_all(call, stream, transfers, count);
		return;
	}
	if (!stream || !count)
		return;
	gc_stream_ran(stream);
	if (gc_unlikely(stream->capture)) {
		gc_capture_transfers(call, stream, transfers, count);
		return;
	}
	if (gc_unlikely(call->thread->captures) && transfers->width)
		gc_check_escape(call, stream);
	for (size_t i = 0; i < count; i++)
		record(call, stream, &transfers[i]);
}
