/* An enqueued kernel becomes a gc_launch whose grid counts work-items. */
#include "launch/common-rules.h"
#include "opencl/device.h"
#include "opencl/extensions.h"
#include "opencl/kernel.h"

enum { FIRST_VERSION_WITH_OFFSETS = 11, FIRST_VERSION_WITH_EMPTY_RANGES = 21 };

struct range {
	struct gc_launch shape;
	uint64_t offset[3];
	cl_uint dimensions;
	bool has_local;
	bool has_offset;
};

static const struct gc_kernel_limits no_limits = { .max_threads = UINT32_MAX, .max_dynamic_shared = UINT32_MAX };

GC_COLD static void report_device(struct gc_cl_call *call)
{
	const struct gc_cl_object *program = call->kernel->parent;
	const struct gc_cl_object *device = call->queue->queue.device;
	struct gc_finding *finding = gc_find(&call->check, &gc_rule_cross_device_launch);

	gc_store(call->queue->queue.placed, true);
	if (!finding)
		return;
	gc_say(finding, "%s is enqueued on a queue of ", gc_kernel_of(finding));
	gc_cl_say_device(finding, device);
	if (gc_cl_member_for(program, device) || !program->devices.count) {
		gc_say(finding, ", for which its program has no executable");
	} else {
		gc_say(finding, " but its program was built for ");
		gc_cl_say_members(finding, program, device);
	}
	gc_relate(finding, program->program.built, "the program was built here");
	gc_relate(finding, call->queue->created, "the queue was created here");
	gc_submit(finding);
}

static const struct gc_kernel_limits *limits_on(const struct gc_cl_kernel *kernel, const struct gc_cl_object *device)
{
	for (size_t i = 0; i < kernel->build_count; i++)
		if (gc_likely(gc_cl_is_within(device, kernel->builds[i].device)))
			return &kernel->builds[i].limits;
	return NULL;
}

/* NULL if it cannot run on the queue's device. */
static const struct gc_kernel_limits *limits_on_queue(struct gc_cl_call *call)
{
	const struct gc_cl_kernel *kernel = call->kernel->kernel;
	const struct gc_cl_object *program = call->kernel->parent;
	const struct gc_cl_object *device = call->queue->queue.device;
	const struct gc_kernel_limits *built = limits_on(kernel, device);

	if (built)
		return built;
	/* A context can turn out to have more members than it was created with: see hook_clGetContextInfo. */
	if (!kernel->build_count || !call->queue->counted || gc_allocation_failures() ||
	    (program->program.for_whole_context && gc_cl_member_for(program->parent, device)))
		return &no_limits;
	report_device(call);
	return NULL;
}

GC_COLD static void report(struct gc_check *check, const struct gc_rule *rule, const char *problem)
{
	struct gc_finding *finding = gc_find(check, rule);

	if (!finding)
		return;
	gc_say(finding, "%s is enqueued %s", gc_kernel_of(finding), problem);
	gc_submit(finding);
}

GC_COLD static void report_dimensions(struct gc_cl_call *call, cl_uint dimensions)
{
	struct gc_finding *finding = gc_find(&call->check, &gc_rule_grid_too_large);

	if (!finding)
		return;
	gc_say(finding, "%s is enqueued with a work_dim of %u, more dimensions than the device has",
	       gc_kernel_of(finding), dimensions);
	gc_advise(finding, "Fold the range into three dimensions, which every GPU and CPU device has.");
	gc_datum(finding, "dimensions", dimensions);
	gc_submit(finding);
}

/* These return whether it passes. `check` is NULL on the quick path, and `refusal` the runtime's, if it gave one.
 */
GC_INLINE bool check_work_group(struct gc_check *check, const struct range *range, bool uniform, cl_int refusal)
{
	bool refused = refusal == CL_INVALID_WORK_GROUP_SIZE;

	if (gc_likely(range->has_local))
		return gc_check_block(check, &range->shape) &&
		       (gc_unlikely(!uniform && !refused) || gc_check_whole_blocks(check, &range->shape));
	if (refused && range->shape.kernel->required_block[0])
		report(check, &gc_rule_block_shape_mismatch, "without a local size, but it has a reqd_work_group_size");
	return !refused;
}

GC_INLINE bool check_offset(struct gc_check *check, const struct range *range, const struct gc_cl_device *device)
{
	if (gc_likely(!range->has_offset))
		return true;
	if (device->version >= FIRST_VERSION_WITH_OFFSETS)
		return gc_check_offset(check, &range->shape, range->offset, device->limits.max_grid[0]);
	if (check)
		report(check, &gc_rule_invalid_global_offset,
		       "with a global offset, which has to be NULL in OpenCL 1.0");
	return false;
}

GC_INLINE bool check_range(struct gc_check *check, struct range range, const struct gc_cl_object *kernel,
			   const struct gc_cl_device *device, struct gc_kernel_limits limits, cl_int refusal)
{
	const uint64_t *global = range.shape.grid;
	bool empty = !global[0] || !global[1] || !global[2];

	/* NVIDIA's runtime gives 256 for kernels that run with 1024, and programs rely on that. */
	limits.max_threads = gc_min(refusal ? limits.max_threads : UINT32_MAX, device->limits.max_threads);
	range.shape.kernel = &limits;
	range.shape.device = &device->limits;
	range.shape.dynamic_shared = gc_cl_arguments_are_seen() ? kernel->kernel->local_size : 0;
	if (gc_unlikely(empty) && device->version >= FIRST_VERSION_WITH_EMPTY_RANGES &&
	    refusal != CL_INVALID_GLOBAL_WORK_SIZE && refusal != CL_INVALID_WORK_GROUP_SIZE)
		return true;
	if ((!empty || !refusal || refusal == CL_INVALID_GLOBAL_WORK_SIZE) && !gc_check_grid(check, &range.shape))
		return false;

	bool passes = check_offset(check, &range, device);
	passes &= check_work_group(check, &range, gc_likely(device->uniform_only) || kernel->parent->program.uniform,
				   refusal);
	return gc_check_shared_memory(check, &range.shape, NULL) && passes;
}

static void check(struct gc_cl_call *call, const struct range *range)
{
	const struct gc_kernel_limits *built =
		call->kernel && call->queue && !call->check.explained ? limits_on_queue(call) : NULL;
	cl_int refusal = call->check.pass == GC_PASS_REFUSED ? call->status : CL_SUCCESS;

	if (!built)
		return;
	if (gc_unlikely(!range->dimensions))
		report(&call->check, &gc_rule_zero_volume_grid, "with a work_dim of 0");
	else if (gc_likely(range->dimensions <= 3))
		check_range(&call->check, *range, call->kernel, call->queue->queue.device->device, *built, refusal);
	else if (refusal == CL_INVALID_WORK_DIMENSION)
		report_dimensions(call, range->dimensions);
	if (!call->check.explained)
		gc_cl_check_arguments(call);
}

GC_COLD static void check_refused(struct gc_cl_call *call, struct range *range)
{
	cl_int status = call->status;

	call->check.pass = GC_PASS_REFUSED;
	check(call, range);
	if (call->check.explained || !call->kernel || !call->queue)
		return;
	if (status == CL_INVALID_PROGRAM_EXECUTABLE || status == CL_INVALID_DEVICE)
		gc_cl_check_refused_descendant(call, call->kernel->parent, call->queue->queue.device, GC_WARNING);
	if (status == CL_INVALID_PROGRAM_EXECUTABLE && !call->check.explained)
		report_device(call);
}

static void run(struct gc_cl_call *call, struct range *range)
{
	struct gc_subject subject = { .extents = { { "global", range->shape.grid } } };

	if (range->has_local) {
		subject.extents[1].name = "local";
		subject.extents[1].sizes = range->shape.block;
	}
	if (range->has_offset) {
		subject.extents[1 + range->has_local].name = "offset";
		subject.extents[1 + range->has_local].sizes = range->offset;
	}
	call->launch = &subject;
	gc_count(call->counters->launches);
	check(call, range);
	if (gc_unlikely(!gc_cl_forward(call)) && !call->check.explained)
		check_refused(call, range);
	call->launch = NULL;
}

/* The arrays are only as long as the launch has dimensions. */
GC_INLINE void take_axis(struct range *range, const struct clEnqueueNDRangeKernel_args *args, cl_uint axis)
{
	if (axis >= range->dimensions || range->dimensions > 3)
		return;
	range->shape.grid[axis] = gc_likely(args->global_work_size) ? args->global_work_size[axis] : 0;
	range->shape.block[axis] = gc_likely(range->has_local) ? args->local_work_size[axis] : 1;
	range->offset[axis] = gc_unlikely(range->has_offset) ? args->global_work_offset[axis] : 0;
}

GC_INLINE struct range range_of(const struct clEnqueueNDRangeKernel_args *args, cl_uint dimensions)
{
	struct range range = {
		.shape = { .grid = { 1, 1, 1 }, .block = { 1, 1, 1 } },
		.dimensions = dimensions,
		.has_local = args->local_work_size,
		.has_offset = args->global_work_offset,
	};

	/* No loop, so that the range can live in registers. */
	take_axis(&range, args, 0);
	take_axis(&range, args, 1);
	take_axis(&range, args, 2);
	return range;
}

GC_INLINE struct gc_cl_object *held(enum gc_cl_kind kind, const void *handle)
{
	struct gc_cl_object *object = gc_cl_peek(handle);

	if (gc_unlikely(!object) || gc_unlikely(!gc_load(object->entry.live_kind)) ||
	    gc_unlikely(object->entry.kind != kind))
		return NULL;
	return gc_likely(gc_load(object->references)) ? object : NULL;
}

GC_OUT_OF_LINE static bool are_held_in(cl_context context, const cl_event *events, cl_uint count)
{
	for (cl_uint i = 0; events && i < count; i++) {
		const struct gc_cl_object *event = held(GC_KIND_cl_event, events[i]);

		if (!event || event->context != context)
			return false;
	}
	return true;
}

struct gc_cl_object *quick_clEnqueueNDRangeKernel(const struct clEnqueueNDRangeKernel_args *args)
{
	const struct gc_cl_object *kernel = held(GC_KIND_cl_kernel, args->kernel);
	struct gc_cl_object *queue = held(GC_KIND_cl_command_queue, args->command_queue);

	if (!kernel || !queue || gc_unlikely(kernel->context != queue->context) ||
	    gc_unlikely(!gc_cl_arguments_are_checked(kernel->kernel)))
		return NULL;
	if (gc_unlikely(args->num_events_in_wait_list) &&
	    !are_held_in(queue->context, args->event_wait_list, args->num_events_in_wait_list))
		return NULL;

	const struct gc_kernel_limits *built = limits_on(kernel->kernel, queue->queue.device);
	const struct gc_cl_device *device = queue->queue.device->device;
	if (gc_unlikely(!built))
		return NULL;

	/* A constant lets the compiler drop the unused axes. */
	switch (__builtin_expect(args->work_dim, 1)) {
	case 1:
		return check_range(NULL, range_of(args, 1), kernel, device, *built, CL_SUCCESS) ? queue : NULL;
	case 2:
		return check_range(NULL, range_of(args, 2), kernel, device, *built, CL_SUCCESS) ? queue : NULL;
	case 3:
		return check_range(NULL, range_of(args, 3), kernel, device, *built, CL_SUCCESS) ? queue : NULL;
	default:
		return NULL;
	}
}

void hook_clEnqueueNDRangeKernel(struct gc_cl_call *call, const struct clEnqueueNDRangeKernel_args *args)
{
	struct range range = range_of(args, args->work_dim);

	run(call, &range);
}

void hook_clEnqueueTask(struct gc_cl_call *call, const struct clEnqueueTask_args *args)
{
	run(call, &(struct range){
			  .shape = { .grid = { 1, 1, 1 }, .block = { 1, 1, 1 } }, .dimensions = 1, .has_local = true });
}
