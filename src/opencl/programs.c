/* Which devices a program is built for. A build adds to the earlier ones. */
#include <string.h>

#include "base/lock.h"
#include "opencl/device.h"
#include "opencl/extensions.h"

static struct gc_cl_object *member_at(const struct gc_cl_object *context, size_t index)
{
	GC_LOCKED(GC_LOCK_STATE);

	return context && index < context->devices.count ? context->devices.items[index] : NULL;
}

static void note_build(struct gc_cl_object *program, const cl_device_id *devices, cl_uint count)
{
	if (!program || !program->created)
		return;
	program->program.built = gc_stack_here();
	gc_cl_add_devices(program, devices, count);
	/* A program from binaries already has the devices that it was given. */
	if (devices || (program->devices.count && !program->program.from_source))
		return;
	program->program.for_whole_context = true;

	struct gc_cl_object *member;
	for (size_t i = 0; (member = member_at(program->parent, i)); i++)
		gc_cl_object_add_device(program, member);
}

/* Non-uniform work-groups came with OpenCL C 2.0, which a program has to ask for. */
static bool makes_uniform(const char *options)
{
	const char *standard = options ? strstr(options, "-cl-std=") : NULL;

	return !standard || strstr(options, "-cl-uniform-work-group-size") ||
	       (gc_starts_with(standard, "-cl-std=CL1") && !strstr(standard + 1, "-cl-std="));
}

void hook_clCreateProgramWithSource(struct gc_cl_call *call, const struct clCreateProgramWithSource_args *args)
{
	if (gc_cl_forward(call) && call->created)
		call->created->program.from_source = true;
}

void hook_clCreateProgramWithBinary(struct gc_cl_call *call, const struct clCreateProgramWithBinary_args *args)
{
	if (gc_cl_forward(call))
		gc_cl_add_devices(call->created, args->device_list, args->num_devices);
}

void hook_clCreateProgramWithBuiltInKernels(struct gc_cl_call *call,
					    const struct clCreateProgramWithBuiltInKernels_args *args)
{
	if (gc_cl_forward(call))
		note_build(call->created, args->device_list, args->num_devices);
}

void hook_clBuildProgram(struct gc_cl_call *call, const struct clBuildProgram_args *args)
{
	struct gc_cl_object *program = args->records.program;

	if (program)
		program->program.uniform = program->program.from_source && makes_uniform(args->options);
	/* A callback may create kernels before this call returns, and use the program after its last release. */
	if (args->pfn_notify && !call->check.explained) {
		note_build(program, args->device_list, args->num_devices);
		gc_cl_object_uncount(program);
		gc_cl_forward(call);
	} else if (gc_cl_forward(call) || call->status == CL_BUILD_PROGRAM_FAILURE) {
		note_build(program, args->device_list, args->num_devices);
	} else if (call->status == CL_INVALID_DEVICE && program && args->device_list) {
		for (cl_uint i = 0; i < args->num_devices && !call->check.explained; i++)
			gc_cl_check_refused_descendant(call, program->parent, gc_cl_object_at(args->device_list[i]),
						       GC_NOTE);
	}
}

void hook_clCompileProgram(struct gc_cl_call *call, const struct clCompileProgram_args *args)
{
	if (args->pfn_notify)
		gc_cl_object_uncount(args->records.program);
	gc_cl_forward(call);
}

void hook_clLinkProgram(struct gc_cl_call *call, const struct clLinkProgram_args *args)
{
	gc_cl_count_early_programs(!!args->pfn_notify);
	gc_cl_forward(call);
	note_build(call->created, args->device_list, args->num_devices);
	if (args->pfn_notify)
		gc_cl_object_uncount(call->created);
	gc_cl_count_early_programs(-!!args->pfn_notify);
}
