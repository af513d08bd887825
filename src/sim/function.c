/* Queries and settings of functions and kernels. */
#include "sim/sim.h"

enum { WARP = 32, DEFAULT_SHARED = 49152, REGISTERS_PER_QUARTER = 16384 };

static unsigned round_up(size_t value, unsigned unit)
{
	return (value + unit - 1) / unit * unit;
}

/* A multiprocessor has four register files, and a warp lives in one of them. */
static unsigned threads_that_registers_allow(const struct gc_kernel_info *info)
{
	return REGISTERS_PER_QUARTER / (round_up(info->registers, 8) * WARP) * 4 * WARP;
}

/* A function's own setting beats its kernel's. */
static struct sim_settings settings_of(const struct sim_function *function, const struct sim_device *device)
{
	if (function->object.kind == SIM_KERNEL)
		return function->settings[device->ordinal];

	struct sim_settings settings = function->settings[0];
	if (!function->kernel)
		return settings;

	const struct sim_settings *inherited = &function->kernel->settings[device->ordinal];
	if (settings.max_dynamic_shared < 0)
		settings.max_dynamic_shared = inherited->max_dynamic_shared;
	if (!settings.shared_mode)
		settings.shared_mode = inherited->shared_mode;
	settings.large_clusters |= inherited->large_clusters;
	for (int axis = 0; axis < 3; axis++)
		if (!settings.cluster[axis])
			settings.cluster[axis] = inherited->cluster[axis];
	return settings;
}

int sim_attribute(const struct sim_function *function, const struct sim_device *device, CUfunction_attribute attribute)
{
	const struct gc_kernel_info *info = &function->info;
	struct sim_settings settings = settings_of(function, device);
	int axis = (int)attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;

	switch (attribute) {
	case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
		return (int)gc_min(info->max_threads ? info->max_threads : 1024, threads_that_registers_allow(info));
	case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
		return (int)info->static_shared;
	case CU_FUNC_ATTRIBUTE_NUM_REGS:
		return (int)info->registers;
	case CU_FUNC_ATTRIBUTE_PTX_VERSION:
	case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
		return (int)device->architecture->sm;
	case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
		return settings.max_dynamic_shared < 0 ? DEFAULT_SHARED - (int)info->static_shared :
							 settings.max_dynamic_shared;
	case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
		return info->needs_cluster;
	case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH ... CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
		return (int)(info->cluster[0] ? info->cluster[axis] : settings.cluster[axis]);
	case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
		return settings.large_clusters;
#if CUDA_VERSION >= 13040
	case CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE:
		return settings.shared_mode;
#endif
	default:
		return 0;
	}
}

int sim_blocks_per_multiprocessor(const struct sim_function *function, const struct sim_device *device,
				  unsigned threads, size_t dynamic_shared)
{
	const struct gc_architecture *architecture = device->architecture;
	unsigned reserved = architecture->sm >= 80 ? 1024 : 0;
	unsigned shared = round_up(function->info.static_shared + dynamic_shared + reserved, 128);
	unsigned resident = gc_min(architecture->threads_per_sm, threads_that_registers_allow(&function->info));
	unsigned blocks = gc_min(architecture->blocks_per_sm, resident / round_up(threads, WARP));
	unsigned room = architecture->opt_in_shared_bytes + reserved;

	if (shared > room)
		room = architecture->oversized_shared_bytes + reserved;
	return (int)(shared ? gc_min(blocks, room / shared) : blocks);
}

static CUresult get(enum sim_kind kind, const void *handle, struct sim_function **function)
{
	*function = sim_get(kind, handle);
	return *function ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult sim_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle)
{
	struct sim_function *function;

	SIM_TRY(get(SIM_FUNCTION, handle, &function));
	*value = sim_attribute(function, function->object.context->device, attribute);
	return CUDA_SUCCESS;
}

CUresult sim_cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel handle, CUdevice ordinal)
{
	struct sim_function *kernel;

	SIM_TRY(get(SIM_KERNEL, handle, &kernel));
	if (!sim_device(ordinal))
		return CUDA_ERROR_INVALID_DEVICE;
	*value = sim_attribute(kernel, sim_device(ordinal), attribute);
	return CUDA_SUCCESS;
}

static CUresult set(const struct gc_kernel_info *info, struct sim_settings *settings, const struct sim_device *device,
		    CUfunction_attribute attribute, int value)
{
	switch (attribute) {
	case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
		if (value < 0 || value + info->static_shared > device->architecture->opt_in_shared_bytes)
			return CUDA_ERROR_INVALID_VALUE;
		settings->max_dynamic_shared = value;
		return CUDA_SUCCESS;
	case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
		settings->large_clusters = value;
		return CUDA_SUCCESS;
	case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH ... CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
		if (info->cluster[0])
			return CUDA_ERROR_NOT_PERMITTED;
		settings->cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = value;
		return CUDA_SUCCESS;
#if CUDA_VERSION >= 13040
	case CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE:
		if (value < 0 || value > CU_SHARED_MEMORY_MODE_PREFER_OVERSIZED_SHARED_MEMORY)
			return CUDA_ERROR_INVALID_VALUE;
		settings->shared_mode = value;
		return CUDA_SUCCESS;
#endif
	case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
	case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
		return CUDA_SUCCESS;
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult sim_cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value)
{
	struct sim_function *function;

	SIM_TRY(get(SIM_FUNCTION, handle, &function));
	return set(&function->info, &function->settings[0], function->object.context->device, attribute, value);
}

CUresult sim_cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel handle, CUdevice ordinal)
{
	struct sim_function *kernel;

	SIM_TRY(get(SIM_KERNEL, handle, &kernel));
	if (!sim_device(ordinal))
		return CUDA_ERROR_INVALID_DEVICE;
	return set(&kernel->info, &kernel->settings[ordinal], sim_device(ordinal), attribute, value);
}

CUresult sim_cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config)
{
	struct sim_function *function;

	return get(SIM_FUNCTION, handle, &function);
}

#if CUDA_VERSION >= 12040
CUresult sim_cuFuncLoad(CUfunction handle)
{
	return sim_cuFuncSetCacheConfig(handle, CU_FUNC_CACHE_PREFER_NONE);
}
#endif

static CUresult get_name(enum sim_kind kind, const void *handle, const char **name)
{
	struct sim_function *function;

	SIM_TRY(get(kind, handle, &function));
	*name = function->info.name;
	return CUDA_SUCCESS;
}

CUresult sim_cuFuncGetName(const char **name, CUfunction function)
{
	return get_name(SIM_FUNCTION, function, name);
}

CUresult sim_cuKernelGetName(const char **name, CUkernel kernel)
{
	return get_name(SIM_KERNEL, kernel, name);
}

static CUresult get_parent(enum sim_kind kind, const void *handle, void *parent)
{
	struct sim_function *function;

	SIM_TRY(get(kind, handle, &function));
	*(void **)parent = function->object.parent;
	return CUDA_SUCCESS;
}

CUresult sim_cuFuncGetModule(CUmodule *module, CUfunction function)
{
	return get_parent(SIM_FUNCTION, function, module);
}

CUresult sim_cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
	return get_parent(SIM_KERNEL, kernel, library);
}

static CUresult get_parameter(enum sim_kind kind, const void *handle, size_t index, size_t *offset, size_t *size)
{
	struct sim_function *function;

	SIM_TRY(get(kind, handle, &function));
	if (index >= function->info.parameter_count)
		return CUDA_ERROR_INVALID_VALUE;
	*offset = function->info.parameters[index].offset;
	if (size)
		*size = function->info.parameters[index].size;
	return CUDA_SUCCESS;
}

CUresult sim_cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
	return get_parameter(SIM_FUNCTION, function, index, offset, size);
}

CUresult sim_cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
	return get_parameter(SIM_KERNEL, kernel, index, offset, size);
}

CUresult sim_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads, size_t shared)
{
	struct sim_context *context;
	struct sim_function *function;

	SIM_TRY(sim_current(&context));
	SIM_TRY(sim_function_in(handle, context, &function));
	if (threads <= 0)
		return CUDA_ERROR_INVALID_VALUE;
	*blocks = sim_blocks_per_multiprocessor(function, context->device, threads, shared);
	return CUDA_SUCCESS;
}

CUresult sim_cuOccupancyMaxPotentialBlockSize(int *grid, int *threads, CUfunction handle, CUoccupancyB2DSize shared_for,
					      size_t shared, int most)
{
	struct sim_context *context;
	struct sim_function *function;

	SIM_TRY(sim_current(&context));
	SIM_TRY(sim_function_in(handle, context, &function));
	*threads = sim_attribute(function, context->device, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
	if (most > 0 && most < *threads)
		*threads = most;
	*grid = context->multiprocessors * sim_blocks_per_multiprocessor(function, context->device, *threads, shared);
	return CUDA_SUCCESS;
}
