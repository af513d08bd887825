#include "cuda/rules/memory-rules.h"

#define MAP_OF(args, box_sizes)                                                                               \
	(&(struct gc_tensor_map){ (args)->tensorMap, (args)->tensorDataType, (args)->tensorRank,              \
				  (args)->globalAddress, (args)->globalDim, (args)->globalStrides, box_sizes, \
				  (args)->elementStrides, (args)->interleave, (args)->swizzle, (args)->oobFill })

void hook_cuTensorMapEncodeTiled(struct gc_call *call, const struct cuTensorMapEncodeTiled_args *args)
{
	if (!gc_forward(call))
		gc_check_refused_tensor_map(call, MAP_OF(args, args->boxDim));
}

void hook_cuTensorMapEncodeIm2col(struct gc_call *call, const struct cuTensorMapEncodeIm2col_args *args)
{
	if (!gc_forward(call))
		gc_check_refused_tensor_map(call, MAP_OF(args, NULL));
}

#if CUDA_VERSION >= 12080
void hook_cuTensorMapEncodeIm2colWide(struct gc_call *call, const struct cuTensorMapEncodeIm2colWide_args *args)
{
	if (!gc_forward(call))
		gc_check_refused_tensor_map(call, MAP_OF(args, NULL));
}
#endif

void hook_cuTensorMapReplaceAddress(struct gc_call *call, const struct cuTensorMapReplaceAddress_args *args)
{
	struct gc_tensor_map map = { .map = args->tensorMap, .rank = 3, .address = args->globalAddress };

	if (!gc_forward(call))
		gc_check_refused_tensor_map(call, &map);
}
