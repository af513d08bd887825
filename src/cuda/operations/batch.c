#include "cuda/operations/batch.h"

#include "base/memory.h"

#if CUDA_VERSION >= 12080
static struct gc_batch room_for(size_t count)
{
	/* A larger count is no list that the driver would read, but a wrapped negative. */
	struct gc_transfer *transfers = count && count <= INT32_MAX ? gc_zalloc(count * sizeof(*transfers)) : NULL;

	return (struct gc_batch){ transfers, transfers ? count : 0 };
}

static struct gc_transfer_end end_at(const char *name, uint64_t address)
{
	return (struct gc_transfer_end){ .side = GC_SIDE_EITHER, .name = name, .address = address };
}

bool gc_reads_source_in_call(const CUmemcpyAttributes *attributes)
{
	return attributes && attributes->srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
}

struct gc_batch gc_batch_of_copies(const struct gc_copy_list *list)
{
	struct gc_batch batch = room_for(list->dsts && list->srcs && list->sizes ? list->count : 0);

	for (size_t i = 0, group = 0; i < batch.count; i++) {
		/* Each attribute holds from its index up to the next one's. */
		while (list->attrsIdxs && group + 1 < list->numAttrs && list->attrsIdxs[group + 1] <= i)
			group++;
		batch.transfers[i] = gc_linear_transfer(end_at("dsts[i]", list->dsts[i]),
							end_at("srcs[i]", list->srcs[i]), list->sizes[i]);
		batch.transfers[i].source_read_in_call =
			list->attrs && list->numAttrs && gc_reads_source_in_call(&list->attrs[group]);
	}
	return batch;
}

static struct gc_transfer_end operand_end(const CUmemcpy3DOperand *operand, const CUextent3D *extent, const char *name)
{
	size_t pitch = operand->op.ptr.rowLength ? operand->op.ptr.rowLength : extent->width;
	size_t rows = operand->op.ptr.layerHeight ? operand->op.ptr.layerHeight : extent->height;

	if (operand->type != CU_MEMCPY_OPERAND_TYPE_POINTER)
		return GC_NO_ADDRESS;
	return (struct gc_transfer_end){ GC_SIDE_EITHER, name, operand->op.ptr.ptr, .pitch = pitch,
					 .slice_pitch = pitch * rows };
}

/* With an array on one side the sizes count its elements, so taking them as bytes errs on the short side. */
struct gc_batch gc_batch_of_3d_copies(const CUDA_MEMCPY3D_BATCH_OP *copies, size_t count)
{
	struct gc_batch batch = room_for(copies ? count : 0);

	for (size_t i = 0; i < batch.count; i++) {
		const CUDA_MEMCPY3D_BATCH_OP *copy = &copies[i];

		batch.transfers[i] = (struct gc_transfer){
			.ends = { operand_end(&copy->dst, &copy->extent, "the destination"),
				  operand_end(&copy->src, &copy->extent, "the source") },
			.width = copy->extent.width,
			.height = copy->extent.height,
			.depth = copy->extent.depth,
			.source_read_in_call = copy->srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL,
		};
	}
	return batch;
}

/* Each is a read and a write. The size that it expands to is only a hint, so one byte stands for the write. */
struct gc_batch gc_batch_of_decompressions(const CUmemDecompressParams *decompressions, size_t count)
{
	struct gc_batch batch = room_for(decompressions ? 2 * gc_min(count, INT32_MAX) : 0);

	for (size_t i = 0; i < batch.count / 2; i++) {
		const CUmemDecompressParams *each = &decompressions[i];

		batch.transfers[2 * i] =
			gc_linear_transfer(GC_NO_ADDRESS, end_at("src", (uintptr_t)each->src), each->srcNumBytes);
		batch.transfers[2 * i + 1] =
			gc_linear_transfer(end_at("dst", (uintptr_t)each->dst), GC_NO_ADDRESS, each->dstNumBytes > 0);
	}
	return batch;
}
#endif

#if CUDA_VERSION >= 13050
static struct gc_transfer_end fabric_end(const CUfabricCpyOperand *operand, const char *name)
{
	return operand->type == CU_FABRIC_COPY_OPERAND_TYPE_POINTER ? end_at(name, operand->op.ptr.ptr) : GC_NO_ADDRESS;
}

struct gc_batch gc_batch_of_fabric_copies(const CUDA_FABRIC_COPY_BATCH_OP *copies, size_t count)
{
	struct gc_batch batch = room_for(copies ? count : 0);

	for (size_t i = 0; i < batch.count; i++)
		batch.transfers[i] = gc_linear_transfer(fabric_end(&copies[i].dst, "the destination"),
							fabric_end(&copies[i].src, "the source"), copies[i].size);
	return batch;
}
#endif
