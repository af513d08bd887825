/* Which devices and contexts belong together. */
#include "opencl/setup.h"

EXPECT_REPORT(built_for_the_other_device, "cross-device-launch", "enqueued on a queue of device 1", BEFORE_THE_RUNTIME,
	      .related = "the program was built")
{
	cl_context context = context_of(device_at(0), device_at(1));

	run(queue_on(context, device_at(1)), kernel_of(program_for(context, device_at(0), NULL), "empty"));
}

EXPECT_SILENCE(built_for_both_devices, .launches = 2)
{
	cl_context context = context_of(device_at(0), device_at(1));
	cl_kernel kernel = kernel_of(program_for(context, NULL, NULL), "empty");

	OK(run(queue_on(context, device_at(0)), kernel));
	OK(run(queue_on(context, device_at(1)), kernel));
}

static cl_program rebuilt_from_binary(cl_context context, cl_device_id device)
{
	static unsigned char binary[1 << 20];
	cl_program original = program_for(context_of(device, NULL), NULL, NULL);
	size_t size;

	OK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, NULL));
	CHECK(size <= sizeof(binary));
	OK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof(void *), &(void *){ binary }, NULL));

	cl_program program =
		clCreateProgramWithBinary(context, 1, &device, &size, &(const unsigned char *){ binary }, NULL, NULL);
	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	return program;
}

EXPECT_REPORT(binary_of_one_device, "cross-device-launch", "was built for device 0", BEFORE_THE_RUNTIME)
{
	cl_context context = context_of(device_at(0), device_at(1));
	cl_kernel kernel = kernel_of(rebuilt_from_binary(context, device_at(0)), "empty");

	OK(run(queue_on(context, device_at(0)), kernel));
	run(queue_on(context, device_at(1)), kernel);
}

static cl_device_id halves[2];

static cl_int run_in(cl_device_id member, cl_device_id device)
{
	cl_context context = context_of(member, NULL);

	return run(queue_on(context, device), kernel_of(program_for(context, NULL, NULL), "empty"));
}

EXPECT_SILENCE(descendants_are_members, .launches = 3, .no_notes = true)
{
	cl_device_id quarters[2];

	only_on_pocl();
	halve(device_at(0), halves);
	halve(halves[0], quarters);
	OK(run_in(device_at(0), halves[1]));
	OK(run_in(device_at(0), quarters[1]));
	OK(run_in(halves[0], quarters[0]));
}

EXPECT_REPORT(sibling_is_no_member, "cross-device-launch", "not its sibling")
{
	only_on_pocl();
	halve(device_at(0), halves);
	run_in(halves[0], halves[1]);
}

EXPECT_REPORT(parent_is_no_member, "cross-device-launch", "not its parent")
{
	only_on_pocl();
	halve(device_at(0), halves);
	run_in(halves[0], device_at(0));
}

EXPECT_REPORT(copy_on_a_siblings_queue, "cross-context-launch", "but its context has only",
	      .related = "the queue was created")
{
	only_on_pocl();
	halve(device_at(0), halves);

	cl_context context = context_of(halves[0], NULL);
	clEnqueueWriteBuffer(queue_on(context, halves[1]), buffer_in(context, 4), CL_TRUE, 0, 4, "abc", 0, NULL, NULL);
}

EXPECT_SILENCE(device_that_the_context_lists)
{
	cl_device_id listed;

	halve(device_at(0), halves);

	cl_context context = context_of(halves[0], NULL);
	cl_kernel kernel = kernel_of(program_for(context, NULL, NULL), "empty");
	OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), &listed, NULL));
	OK(run(queue_on(context, listed), kernel));
}

EXPECT_REPORT(queue_on_a_foreign_device, "cross-context-launch", "the queue is on device 1")
{
	CHECK(!clCreateCommandQueue(context_of(device_at(0), NULL), device_at(1), 0, NULL));
}

EXPECT_NOTE(runtime_refuses_a_descendants_queue, "cross-context-launch", "this runtime's restriction",
	    POSING("POSE_REFUSE=queue"))
{
	halve(device_at(0), halves);
	CHECK(!clCreateCommandQueue(context_of(device_at(0), NULL), halves[0], 0, NULL));
}

EXPECT_WARNING(runtime_refuses_a_descendants_launch, "cross-device-launch", "this runtime's restriction",
	       POSING("POSE_REFUSE=launch"))
{
	only_on_pocl();
	halve(device_at(0), halves);
	EXPECT_STATUS(CL_INVALID_PROGRAM_EXECUTABLE, run_in(device_at(0), halves[0]));
}

static cl_context another_context(void)
{
	return context_of(device_at(0), NULL);
}

EXPECT_REPORT(queue_of_another_context, "cross-context-launch", "a queue of another context than the kernel empty",
	      .related = "the queue's context was created")
{
	run(queue_on(another_context(), device_at(0)), usual_kernel("empty"));
}

EXPECT_REPORT(argument_of_another_context, "cross-context-launch",
	      "argument 0 (int* data) is a buffer of another context", BEFORE_THE_RUNTIME)
{
	cl_kernel kernel = usual_kernel("fill");

	clSetKernelArg(kernel, 0, sizeof(cl_mem), &(cl_mem){ buffer_in(another_context(), 32) });
	OK(clSetKernelArg(kernel, 1, sizeof(int), &(int){ 1 }));
	run(usual.queue, kernel);
}

EXPECT_REPORT(buffer_of_another_context, "cross-context-launch",
	      "buffer is a buffer of another context than command_queue")
{
	usual_kernel("empty");
	EXPECT_STATUS(CL_INVALID_CONTEXT, clEnqueueWriteBuffer(usual.queue, buffer_in(another_context(), 4), CL_TRUE, 0,
							       4, "abc", 0, NULL, NULL));
}

static cl_int run_after_event_of(cl_context context, cl_kernel kernel)
{
	cl_event event;

	OK(run(usual.queue, kernel));
	OK(clEnqueueMarkerWithWaitList(queue_on(context, device_at(0)), 0, NULL, &event));
	OK(clWaitForEvents(1, &event));

	cl_int status = clEnqueueNDRangeKernel(usual.queue, kernel, 1, NULL, SIZES(8), NULL, 1, &event, NULL);
	OK(clFinish(usual.queue));
	return status;
}

EXPECT_REPORT(event_of_another_context, "cross-context-launch",
	      "an entry of event_wait_list is an event of another context")
{
	run_after_event_of(another_context(), usual_kernel("empty"));
}

EXPECT_SILENCE(event_of_another_queue)
{
	cl_kernel kernel = usual_kernel("empty");

	OK(run_after_event_of(usual.context, kernel));
}
