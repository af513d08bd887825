#include "image/pytorch-kernels.h"

#include <fnmatch.h>

#include "base/module.h"
#include "base/text.h"

enum layout {
	TYPED,		  /* the signature shows them */
	AFTER_OFFSETS,	  /* in a lambda, behind the OffsetCalculator that it captures first */
	END_OF_REDUCTION, /* ReduceOp's src and dst[0] */
	FIRST_WORD,
	EVERY_WORD,
};

static const struct {
	const char *name; /* mangled */
	enum layout layout;
	uint16_t parameter;
	int output;
} kernels[] = {
	{ "_ZN2at6native??vectorized_elementwise_kernelI*", TYPED, 0, 0 },
	{ "_ZN2at6native??unrolled_elementwise_kernel*", TYPED, 0, 0 },
	{ "_ZN2at6native??elementwise_kernelI*gpu_kernel_impl*", AFTER_OFFSETS, 1, 0 },
	{ "_ZN2at6native*distribution_elementwise_grid_stride_kernelI*", AFTER_OFFSETS, 3, 0 },
	{ "_ZN2at6native??reduce_kernelI*", END_OF_REDUCTION, 0, 1 },
	{ "_ZN2at6native*CatArrayBatchedCopy*", FIRST_WORD, 1, -1 },
	{ "_ZN2at6native*multi_tensor_apply_kernelI*", FIRST_WORD, 0, -1 },
	{ "_ZN??pytorch_flash*", EVERY_WORD, 0, -1 },
	{ "_Z*fmha_cutlass*", EVERY_WORD, 0, -1 },
};

bool gc_is_pytorch_library(uintptr_t address)
{
	return gc_module_matches(address, (const char *const[]){ "libtorch*", NULL });
}

/* It has a count, a divider for each of 25 dimensions, and for each a stride for each tensor. */
static uint16_t calculator_size(unsigned tensors)
{
	enum { DIMENSIONS = 25, DIVIDER = 12, STRIDE = 4 };

	return (sizeof(int) + DIMENSIONS * (DIVIDER + STRIDE * tensors) + 7) / 8 * 8;
}

static void place_pointers(struct gc_known_kernel *known, enum layout layout, uint16_t size)
{
	enum { FROM_SOURCE_TO_END = 64 };

	if (layout == AFTER_OFFSETS) {
		while (calculator_size(known->count + 1) + sizeof(void *) * (known->count + 1) <= size)
			known->offset = calculator_size(++known->count);
		/* For one contiguous tensor there is no calculator. */
		known->count += !known->count && size >= sizeof(void *);
	} else if (layout == END_OF_REDUCTION && size > FROM_SOURCE_TO_END) {
		known->offset = size - FROM_SOURCE_TO_END;
		known->count = 2;
	} else if (layout == FIRST_WORD) {
		known->count = size >= sizeof(void *);
	}
}

bool gc_pytorch_kernel(const char *name, bool in_library, const uint16_t *sizes, struct gc_known_kernel *known)
{
	static const char *const indexing[] = { "*[iI]ndex*", "*[gG]ather*", "*[sS]catter*", "*[eE]mbedding*", NULL };

	for (size_t i = 0; name && i < GC_COUNT(kernels); i++) {
		if (fnmatch(kernels[i].name, name, 0) != 0)
			continue;
		*known = (struct gc_known_kernel){
			.writes_first = kernels[i].layout == TYPED,
			.has_clean_words = kernels[i].layout == EVERY_WORD,
			.parameter = kernels[i].parameter,
			.output = kernels[i].output,
		};
		place_pointers(known, kernels[i].layout, sizes[known->parameter]);
		return true;
	}
	*known = (struct gc_known_kernel){ .takes_indexes = name && gc_matches_any(indexing, name) };
	return in_library;
}

bool gc_is_tensor_view(const char *type)
{
	static const char *const views[] = { "at::cuda::detail::TensorInfo<*>", "at::GenericPackedTensorAccessor<*>",
					     "torch::*::GenericPackedTensorAccessor<*>", NULL };

	return gc_matches_any(views, type);
}
