/* Arguments are checked as they are set, and again when the kernel is enqueued. */
#include "launch/common-rules.h"
#include "opencl/extensions.h"
#include "opencl/kernel.h"

GC_COLD static struct gc_finding *begin(struct gc_cl_call *call, cl_uint index)
{
	struct gc_finding *finding = gc_find(&call->check, &gc_rule_invalid_kernel_arguments);
	GC_AUTOFREE char *argument = finding ? gc_cl_argument_phrase(call->kernel, index) : NULL;

	if (!finding)
		return NULL;
	gc_say(finding, "%s: %s ", gc_kernel_of(finding), argument);
	gc_datum(finding, "argument", index);
	gc_relate(finding, call->kernel->created, "the kernel was created here");
	return finding;
}

GC_COLD static void report(struct gc_cl_call *call, cl_uint index, const char *problem)
{
	struct gc_finding *finding = begin(call, index);

	if (!finding)
		return;
	gc_say(finding, "%s", problem);
	gc_submit(finding);
}

/* `expected` is 0 if only the runtime knows it. */
GC_COLD static void report_size(struct gc_cl_call *call, const struct clSetKernelArg_args *args, size_t expected)
{
	struct gc_finding *finding = begin(call, args->arg_index);

	if (!finding)
		return;
	if (expected) {
		gc_say(finding, "takes %zu B but is given %zu B", expected, args->arg_size);
		gc_datum(finding, "expected", expected);
	} else {
		gc_say(finding, "is given %zu B%s, which is not its size", args->arg_size,
		       args->arg_value ? "" : " of local memory");
	}
	gc_datum(finding, "size", args->arg_size);
	gc_submit(finding);
}

static void check_setting(struct gc_cl_call *call, const struct gc_cl_argument *argument,
			  const struct clSetKernelArg_args *args)
{
	size_t expected = argument->space == GC_CL_MEMORY ? sizeof(cl_mem) : argument->value_size;

	if (argument->space == GC_CL_LOCAL && args->arg_value)
		report(call, args->arg_index,
		       "is in local memory, which takes a size and NULL, but is given a buffer or a value");
	else if (expected && !args->arg_value && (argument->space == GC_CL_VALUE || args->arg_size != expected))
		report(call, args->arg_index, "is not in local memory but is given a size and NULL");
	else if (expected && args->arg_size != expected)
		report_size(call, args, expected);
}

GC_COLD static void report_context(struct gc_cl_call *call, cl_uint index, const struct gc_cl_object *buffer)
{
	GC_AUTOFREE char *name = gc_cl_argument_phrase(call->kernel, index);

	gc_cl_report_context(call, buffer, name);
}

GC_COLD static void check_refusal(struct gc_cl_call *call, const struct clSetKernelArg_args *args,
				  const struct gc_cl_object *buffer)
{
	if (buffer && buffer->context != call->kernel->context)
		report_context(call, args->arg_index, buffer);
	else if (call->status == CL_INVALID_ARG_INDEX)
		report(call, args->arg_index, "does not exist");
	else if (call->status == CL_INVALID_ARG_SIZE)
		report_size(call, args, 0);
	else if (call->status == CL_INVALID_ARG_VALUE || call->status == CL_INVALID_MEM_OBJECT ||
		 call->status == CL_INVALID_SAMPLER)
		report(call, args->arg_index,
		       args->arg_value ? "is given a value that its type or address space does not take" :
					 "is not in local memory but is given a size and NULL");
}

GC_COLD static void report_dead(struct gc_cl_call *call, cl_uint index, const struct gc_cl_object *dead,
				enum gc_severity ceiling)
{
	GC_AUTOFREE char *argument = gc_cl_argument_phrase(call->kernel, index);
	GC_AUTOFREE char *what = gc_format("%s is", argument);

	gc_cl_report_dead(call, dead, what, ceiling);
}

/* A number can be an address that a buffer once had. Only a buffer's parameter takes NULL in place of a value. */
GC_COLD static void check_dead_value(struct gc_cl_call *call, const struct gc_cl_argument *argument,
				     const struct clSetKernelArg_args *args, const struct gc_cl_object *buffer)
{
	struct gc_cl_object dead = gc_cl_object_snapshot(buffer);

	if (dead.entry.live_kind || dead.entry.kind != GC_KIND_cl_mem ||
	    dead.handle != *(const cl_mem *)args->arg_value)
		return;
	if (argument->space == GC_CL_MEMORY ||
	    GC_CL_RUNTIME(clSetKernelArg)(args->kernel, args->arg_index, sizeof(cl_mem), NULL) == CL_SUCCESS)
		report_dead(call, args->arg_index, &dead, gc_cl_history_ceiling(GC_KIND_cl_mem));
}

static bool is_held(const struct gc_cl_object *object)
{
	return object && gc_load(object->entry.live_kind) && object->counted && gc_load(object->references);
}

GC_COLD static void check_other_value(struct gc_cl_call *call, const struct clSetKernelArg_args *args,
				      const struct gc_cl_object *object)
{
	GC_AUTOFREE char *name = gc_cl_argument_phrase(call->kernel, args->arg_index);

	if (name)
		gc_cl_use(call, GC_KIND_cl_mem, object->handle, name);
}

/* The buffer, image or sampler that is given. */
static const struct gc_cl_object *buffer_in(struct gc_cl_call *call, const struct gc_cl_argument *argument,
					    const struct clSetKernelArg_args *args)
{
	cl_mem handle;

	if (args->arg_size != sizeof(cl_mem) || !args->arg_value || argument->value_size || call->check.explained)
		return NULL;
	__builtin_memcpy(&handle, args->arg_value, sizeof(cl_mem));

	const struct gc_cl_object *object =
		argument->space == GC_CL_MEMORY ? gc_cl_object_at(handle) : gc_cl_peek(handle);
	if (gc_likely(object && object->entry.kind == GC_KIND_cl_mem && argument->space != GC_CL_VALUE)) {
		if (gc_likely(gc_load(object->entry.live_kind)))
			return object;
		check_dead_value(call, argument, args, object);
	} else if (is_held(object) && argument->space == GC_CL_MEMORY) {
		check_other_value(call, args, object);
	} else if (is_held(object) && object->entry.kind == GC_KIND_cl_sampler) {
		return object;
	} else if (is_held(object = gc_cl_peek(args->arg_value)) && object->entry.kind == GC_KIND_cl_mem) {
		report(call, args->arg_index, "is given a cl_mem itself in place of its address");
	}
	return NULL;
}

static struct gc_cl_argument *argument_at(const struct gc_cl_call *call, cl_uint index)
{
	return call->kernel && index < call->kernel->kernel->argument_count ? &call->kernel->kernel->arguments[index] :
									      NULL;
}

/* One that has been reported counts as set, so that the enqueue does not report it again. */
static void record(const struct gc_cl_call *call, cl_uint index, const struct gc_cl_object *buffer, uint64_t local_size)
{
	struct gc_cl_argument *argument = argument_at(call, index);

	if (!argument || (call->status != CL_SUCCESS && !call->check.explained))
		return;

	struct gc_cl_kernel *kernel = call->kernel->kernel;
	if (buffer && buffer->context != call->kernel->context)
		kernel->checked_at = 0;
	argument->set = true;
	argument->buffer = buffer;
	argument->buffer_serial = buffer ? buffer->entry.serial : 0;
	argument->buffer_kind = buffer ? buffer->entry.kind : 0;
	argument->buffer_counted = buffer && buffer->counted;
	if (gc_likely(argument->local_size == local_size))
		return;
	argument->local_size = local_size;
	kernel->local_size = 0;
	for (cl_uint i = 0; i < kernel->argument_count; i++)
		kernel->local_size = gc_saturating_add(kernel->local_size, kernel->arguments[i].local_size);
}

void hook_clSetKernelArg(struct gc_cl_call *call, const struct clSetKernelArg_args *args)
{
	struct gc_cl_argument *argument = argument_at(call, args->arg_index);
	const struct gc_cl_object *buffer = NULL;

	if (argument) {
		check_setting(call, argument, args);
		buffer = buffer_in(call, argument, args);
	}
	if (!gc_cl_forward(call) && call->kernel && !call->check.explained)
		check_refusal(call, args, buffer);

	/* Without the parameter's type, this size and NULL could as well be a null buffer. */
	bool local = argument && !args->arg_value && call->status == CL_SUCCESS &&
		     (argument->space == GC_CL_LOCAL || args->arg_size != sizeof(cl_mem));
	record(call, args->arg_index, call->check.explained ? NULL : buffer, local ? args->arg_size : 0);
}

static void set_pointer(struct gc_cl_call *call, cl_uint index)
{
	struct gc_cl_argument *argument = argument_at(call, index);

	if (argument && (argument->space == GC_CL_LOCAL || argument->space == GC_CL_VALUE))
		report(call, index, "is no pointer to global or constant memory but is given one");
	if (!gc_cl_forward(call) && call->kernel && !call->check.explained && call->status == CL_INVALID_ARG_INDEX)
		report(call, index, "does not exist");
	record(call, index, NULL, 0);
}

void hook_clSetKernelArgSVMPointer(struct gc_cl_call *call, const struct clSetKernelArgSVMPointer_args *args)
{
	set_pointer(call, args->arg_index);
}

void hook_clSetKernelArgSVMPointerARM(struct gc_cl_call *call, const struct clSetKernelArgSVMPointerARM_args *args)
{
	set_pointer(call, args->arg_index);
}

void hook_clSetKernelArgMemPointerINTEL(struct gc_cl_call *call, const struct clSetKernelArgMemPointerINTEL_args *args)
{
	set_pointer(call, args->arg_index);
}

GC_COLD static void check_buffer(struct gc_cl_call *call, cl_uint index, const struct gc_cl_argument *argument)
{
	struct gc_cl_object buffer = gc_cl_object_snapshot(argument->buffer);

	if (buffer.entry.serial != argument->buffer_serial)
		buffer = (struct gc_cl_object){ .entry.kind = argument->buffer_kind };
	if (buffer.entry.live_kind)
		report_context(call, index, argument->buffer);
	else if (argument->buffer_counted)
		report_dead(call, index, &buffer, GC_ERROR);
}

/* Returns whether all are in order. */
GC_OUT_OF_LINE static bool check_each(struct gc_cl_call *call)
{
	const struct gc_cl_kernel *kernel = call->kernel->kernel;

	for (cl_uint i = 0; i < kernel->argument_count; i++) {
		const struct gc_cl_argument *argument = &kernel->arguments[i];
		const struct gc_cl_object *buffer = argument->buffer;

		if (gc_unlikely(!argument->set))
			report(call, i, "was never set");
		else if (buffer &&
			 gc_unlikely(gc_load(buffer->entry.serial) != argument->buffer_serial ||
				     !gc_load(buffer->entry.live_kind) || buffer->context != call->kernel->context))
			check_buffer(call, i, argument);
		else
			continue;
		if (call->check.explained)
			return false;
	}
	return true;
}

void gc_cl_check_arguments(struct gc_cl_call *call)
{
	struct gc_cl_kernel *kernel = call->kernel->kernel;
	bool refused = call->check.pass == GC_PASS_REFUSED && call->status == CL_INVALID_KERNEL_ARGS;
	uint64_t losses = gc_load(gc_cl_buffer_losses);

	if (!gc_cl_arguments_are_checked(kernel) && (gc_cl_arguments_are_seen() || refused) && check_each(call))
		gc_store(kernel->checked_at, losses + 1);
}
