#include <inttypes.h>

#include "base/text.h"
#include "cuda/releases.h"
#include "cuda/rules/memory-rules.h"

GC_RULE(invalid_tensor_map) = {
	.id = "invalid-tensor-map",
	.severity = GC_ERROR,
	.summary = "a tensor map breaks one of TMA's constraints",
	.explanation =
		"The driver says only INVALID_VALUE. After it has refused a map, gpucheck names the first documented "
		"constraint that does not hold.",
	.fix = "Pad the tensor's rows or change the box so that the constraint holds.",
	.example = "strides[0] = 1733 * sizeof(float); // not a multiple of 16\n"
		   "strides[0] = 1736 * sizeof(float); // fixed",
};

enum { MAX_RANK = 5, MAX_BOX = 256, MAX_ELEMENT_STRIDE = 8 };

/* 0 for the packed types, whose own constraints are not checked. */
static unsigned element_size(CUtensorMapDataType type)
{
	static const uint8_t sizes[] = {
		[CU_TENSOR_MAP_DATA_TYPE_UINT8] = 1,	    [CU_TENSOR_MAP_DATA_TYPE_UINT16] = 2,
		[CU_TENSOR_MAP_DATA_TYPE_UINT32] = 4,	    [CU_TENSOR_MAP_DATA_TYPE_INT32] = 4,
		[CU_TENSOR_MAP_DATA_TYPE_UINT64] = 8,	    [CU_TENSOR_MAP_DATA_TYPE_INT64] = 8,
		[CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = 2,	    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = 4,
		[CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = 8,	    [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = 2,
		[CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = 4,  [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = 4,
		[CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = 4,
	};

	return (unsigned)type < GC_COUNT(sizes) ? sizes[type] : 0;
}

static unsigned alignment_for(const struct gc_tensor_map *map)
{
	return map->interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
}

static char *flaw_in_dimension(const struct gc_tensor_map *map, unsigned i)
{
	bool has_stride = map->strides && i + 1 < map->rank;
	int size_bits = gc_driver_has(GC_HAS_31_BIT_TENSOR_MAPS) ? 31 : 32;

	if (map->sizes && (map->sizes[i] - 1) >> size_bits)
		return gc_format("globalDim[%u] = %" PRIu64 " is not from 1 to 2^%d", i, map->sizes[i], size_bits);
	if (has_stride && map->strides[i] % alignment_for(map))
		return gc_format("globalStrides[%u] = %" PRIu64 " is not a multiple of %u", i, map->strides[i],
				 alignment_for(map));
	if (has_stride && map->strides[i] >> 40)
		return gc_format("globalStrides[%u] = %" PRIu64 " is not below 2^40", i, map->strides[i]);
	if (map->box && map->box[i] - 1 >= MAX_BOX)
		return gc_format("boxDim[%u] = %u is not from 1 to %d", i, map->box[i], MAX_BOX);
	if (map->element_strides && map->element_strides[i] - 1 >= MAX_ELEMENT_STRIDE)
		return gc_format("elementStrides[%u] = %u is not from 1 to %d", i, map->element_strides[i],
				 MAX_ELEMENT_STRIDE);
	return NULL;
}

static char *flaw_in_layout(const struct gc_tensor_map *map)
{
	unsigned row = map->box && !map->interleave ? map->box[0] * element_size(map->type) : 0;
	unsigned swizzle = 16U << gc_min(map->swizzle, CU_TENSOR_MAP_SWIZZLE_128B);

	if (row % 16)
		return gc_format("boxDim[0] = %u makes rows of %u B, which is not a multiple of 16", map->box[0], row);
	if (map->swizzle && row > swizzle)
		return gc_format("boxDim[0] = %u makes rows of %u B, more than the %u B swizzle", map->box[0], row,
				 swizzle);
	if (map->interleave == CU_TENSOR_MAP_INTERLEAVE_32B && map->swizzle != CU_TENSOR_MAP_SWIZZLE_32B)
		return gc_strdup("32 B interleaving needs the 32 B swizzle");
	if (map->fill && map->type <= CU_TENSOR_MAP_DATA_TYPE_INT64)
		return gc_strdup("filling with NaN needs a floating-point type");
	return NULL;
}

static char *flaw_in(const struct gc_tensor_map *map)
{
	unsigned least_rank = map->interleave || !map->box ? 3 : 1;
	char *flaw = NULL;

	if (!map->map || (uintptr_t)map->map % 64)
		return gc_format("tensorMap = %p is not aligned to 64 B", map->map);
	if (map->rank < least_rank || map->rank > MAX_RANK)
		return gc_format("tensorRank = %u is not from %u to %d", map->rank, least_rank, MAX_RANK);
	if ((uintptr_t)map->address % alignment_for(map))
		return gc_format("globalAddress = %p is not aligned to %u B", map->address, alignment_for(map));
	for (unsigned i = 0; i < map->rank && !flaw; i++)
		flaw = flaw_in_dimension(map, i);
	return flaw ? flaw : flaw_in_layout(map);
}

void gc_check_refused_tensor_map(struct gc_call *call, const struct gc_tensor_map *map)
{
	GC_AUTOFREE char *flaw = call->result == CUDA_ERROR_INVALID_VALUE ? flaw_in(map) : NULL;
	struct gc_finding *finding = flaw ? gc_find(&call->check, &gc_rule_invalid_tensor_map) : NULL;

	if (!finding)
		return;
	gc_say(finding, "%s", flaw);
	gc_submit(finding);
}
