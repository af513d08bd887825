#include "cuda/launch.h"

#include "base/memory.h"
#include "cuda/callers.h"
#include "cuda/memory/history.h"

static void begin(struct gc_call *call, struct gc_cuda_launch *launch)
{
	if (call->thread->launch_reported) {
		call->check.explained = true;
		return;
	}
	if (gc_was_accepted(call))
		gc_history_retract(call->thread);
	else
		gc_count(call->thread->base.counters.launches);
	gc_check_launch(call, launch);
}

static void finish(struct gc_call *call, struct gc_cuda_launch *launch)
{
	if (call->result == CUDA_SUCCESS)
		gc_record_launch(call, launch);
	else if (call->result != CUDA_ERROR_INVALID_CONTEXT || call->check.explained || !gc_is_runtime(call->caller))
		gc_check_refused_launch(call, launch);
	else /* The runtime is about to set up a context and make the same launch again. */
		call->thread->base.counters.launches--;
}

GC_HOT GC_OUT_OF_LINE static void run(struct gc_call *call, struct gc_cuda_launch *launch)
{
	begin(call, launch);
	gc_forward(call);
	finish(call, launch);
}

GC_INLINE void accept_or_run(struct gc_call *call, struct gc_cuda_launch *launch)
{
	bool accepted = gc_is_elaborate(launch) && gc_accept_elaborate_launch(call, launch);

	if (!accepted || !gc_forward(call))
		run(call, launch);
}

GC_INLINE struct gc_cuda_launch plain_launch(const struct cuLaunchKernel_args *args)
{
	return (struct gc_cuda_launch){
		.shape = GC_SHAPE_OF(args),
		.handle = args->f,
		.stream_handle = args->hStream,
		.parameters = args->kernelParams,
		.extra = args->extra,
	};
}

bool accept_cuLaunchKernel(const struct gc_call *call, const struct cuLaunchKernel_args *args)
{
	struct gc_cuda_launch launch = plain_launch(args);

	return gc_accept_launch(call, &launch);
}

void hook_cuLaunchKernel(struct gc_call *call, const struct cuLaunchKernel_args *args)
{
	struct gc_cuda_launch launch = plain_launch(args);

	accept_or_run(call, &launch);
}

GC_INLINE struct gc_cuda_launch configured_launch(const struct cuLaunchKernelEx_args *args)
{
	const CUlaunchConfig *config = args->config;

	return (struct gc_cuda_launch){
		.shape = GC_SHAPE_OF(config),
		.handle = args->f,
		.stream_handle = config->hStream,
		.parameters = args->kernelParams,
		.extra = args->extra,
		.attributes = config->attrs,
		.attribute_count = config->attrs ? config->numAttrs : 0,
	};
}

bool accept_cuLaunchKernelEx(const struct gc_call *call, const struct cuLaunchKernelEx_args *args)
{
	if (!args->config)
		return false;

	struct gc_cuda_launch launch = configured_launch(args);
	return gc_accept_launch(call, &launch);
}

void hook_cuLaunchKernelEx(struct gc_call *call, const struct cuLaunchKernelEx_args *args)
{
	if (!args->config) {
		gc_forward(call);
		return;
	}

	struct gc_cuda_launch launch = configured_launch(args);
	accept_or_run(call, &launch);
}

void hook_cuLaunchCooperativeKernel(struct gc_call *call, const struct cuLaunchCooperativeKernel_args *args)
{
	struct gc_cuda_launch launch = {
		.shape = GC_SHAPE_OF(args),
		.handle = args->f,
		.stream_handle = args->hStream,
		.parameters = args->kernelParams,
		.cooperative = true,
	};

	run(call, &launch);
}

/* The streams wait for each other before the launch and after it, unless the flag says not to. */
static void meet(const struct cuLaunchCooperativeKernelMultiDevice_args *args, unsigned count, unsigned unless)
{
	for (unsigned i = 0; i < count && !(args->flags & unless); i++) {
		struct gc_stream *stream = gc_object_find(GC_KIND_CUstream, args->launchParamsList[i].hStream);

		if (stream)
			gc_order_wait_unseen(stream, false);
	}
}

void hook_cuLaunchCooperativeKernelMultiDevice(struct gc_call *call,
					       const struct cuLaunchCooperativeKernelMultiDevice_args *args)
{
	unsigned count = args->launchParamsList && args->numDevices <= GC_MAX_DEVICES ? args->numDevices : 0;
	GC_AUTOFREE struct gc_cuda_launch *launches = count ? gc_zalloc(count * sizeof(*launches)) : NULL;
	bool explained = false;

	meet(args, count, CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC);
	for (unsigned i = 0; launches && i < count; i++) {
		const CUDA_LAUNCH_PARAMS *part = &args->launchParamsList[i];

		launches[i] = (struct gc_cuda_launch){
			.shape = GC_SHAPE_OF(part),
			.handle = part->function,
			.stream_handle = part->hStream,
			.parameters = part->kernelParams,
			.cooperative = true,
		};
		/* Each part can have a mistake of its own. */
		call->check.explained = false;
		begin(call, &launches[i]);
		explained |= call->check.explained;
	}
	call->check.explained = explained;
	gc_forward(call);
	for (unsigned i = 0; launches && i < count; i++)
		finish(call, &launches[i]);
	meet(args, count, CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC);
}

/* The deprecated calls take their block and shared memory from earlier calls on the function. */

void hook_cuFuncSetBlockShape(struct gc_call *call, const struct cuFuncSetBlockShape_args *args)
{
	struct gc_function *function = gc_object_find(GC_KIND_CUfunction, args->hfunc);

	/* Kept even if refused: the launch that follows is not the one that the program meant. */
	gc_forward(call);
	if (!function)
		return;
	function->legacy_block[0] = args->x;
	function->legacy_block[1] = args->y;
	function->legacy_block[2] = args->z;
	function->has_legacy_block = true;
}

void hook_cuFuncSetSharedSize(struct gc_call *call, const struct cuFuncSetSharedSize_args *args)
{
	struct gc_function *function = gc_object_find(GC_KIND_CUfunction, args->hfunc);

	gc_forward(call);
	if (function)
		function->legacy_shared = args->bytes;
}

static void run_legacy(struct gc_call *call, CUfunction handle, unsigned width, unsigned height, CUstream stream)
{
	const struct gc_function *function = gc_object_find(GC_KIND_CUfunction, handle);
	struct gc_cuda_launch launch = {
		.shape = { .grid = { width, height, 1 }, .block = { 1, 1, 1 } },
		.handle = handle,
		.stream_handle = stream,
		.parameters_set_earlier = true,
		.block_unknown = !function || !function->has_legacy_block,
	};

	for (int axis = 0; axis < 3 && !launch.block_unknown; axis++)
		launch.shape.block[axis] = function->legacy_block[axis];
	if (function)
		launch.shape.dynamic_shared = function->legacy_shared;
	run(call, &launch);
}

void hook_cuLaunch(struct gc_call *call, const struct cuLaunch_args *args)
{
	run_legacy(call, args->f, 1, 1, NULL);
}

void hook_cuLaunchGrid(struct gc_call *call, const struct cuLaunchGrid_args *args)
{
	run_legacy(call, args->f, args->grid_width, args->grid_height, args->hStream);
}
