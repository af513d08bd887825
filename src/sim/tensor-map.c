#include "sim/sim.h"

static unsigned bytes_per_element(CUtensorMapDataType type)
{
	static const char sizes[] = "1244882482444";

	return (unsigned)type < sizeof(sizes) - 1 ? sizes[type] - '0' : 1;
}

CUresult sim_cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
				    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
				    const cuuint32_t *element_strides, CUtensorMapInterleave interleave,
				    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
				    CUtensorMapFloatOOBfill fill)
{
	unsigned unit = interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
	uint64_t longest = UINT64_C(1) << (sim_version >= 13050 ? 31 : 32);
	bool valid = map && (uintptr_t)map % 64 == 0 && rank >= (interleave ? 3 : 1) && rank <= 5 &&
		     (uintptr_t)address % unit == 0;

	for (unsigned i = 0; valid && i < rank; i++)
		valid = sizes[i] && sizes[i] <= longest && box[i] && box[i] <= 256 && element_strides[i] &&
			element_strides[i] <= 8 &&
			(!i || (strides[i - 1] % unit == 0 && strides[i - 1] < UINT64_C(1) << 40));
	if (valid && !interleave) {
		unsigned row = box[0] * bytes_per_element(type);

		valid = row % 16 == 0 && (!swizzle || row <= 16U << swizzle);
	}
	return valid && !(fill && type < CU_TENSOR_MAP_DATA_TYPE_FLOAT16) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
