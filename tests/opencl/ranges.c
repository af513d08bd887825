/* Global and local sizes, offsets and local memory. */
#include <stdint.h>
#include <string.h>

#include "opencl/setup.h"

static cl_kernel empty(void)
{
	return usual_kernel("empty");
}

EXPECT_SILENCE(launches_are_counted, .launches = 3, .no_notes = true)
{
	OK(enqueue(empty(), 1, NULL, SIZES(7), NULL));
	OK(enqueue(empty(), 3, SIZES(1, 2, 3), SIZES(8, 4, 2), SIZES(4, 2, 2)));
	OK(clEnqueueTask(usual.queue, empty(), 0, NULL, NULL));
	OK(clFinish(usual.queue));
}

EXPECT_SILENCE(offset_reaches_the_largest_size)
{
	only_on_pocl();
	OK(enqueue(empty(), 1, SIZES(SIZE_MAX - 8), SIZES(8), NULL));
}

static void speaks_opencl(const struct outcome *outcome)
{
	CHECK(strcmp(text_at(outcome->finding, "/kernel"), "empty") == 0 &&
	      number_at(outcome->finding, "/launch/global/0") == 8);
	CHECK(strcmp(text_at(outcome->finding, "/device"), "0") == 0);
	for (const char *const *word =
		     (const char *const[]){ "block", "grid", "shared", "thread", "stream", "cu", NULL };
	     *word; word++)
		CHECK(!strstr(text_at(outcome->finding, "/message"), *word) &&
		      !strstr(text_at(outcome->finding, "/fix"), *word));
}

EXPECT_REPORT(offset_overflows_by_one, "invalid-global-offset", "overflows the device's 64-bit size_t",
	      .verify = speaks_opencl)
{
	enqueue(empty(), 1, SIZES(SIZE_MAX - 7), SIZES(8), NULL);
}

EXPECT_REPORT(offset_overflows_in_the_last_dimension, "invalid-global-offset", "in dimension 2")
{
	enqueue(empty(), 3, SIZES(0, 0, -1), SIZES(2, 2, 2), NULL);
}

static cl_kernel after_good_enqueues(void)
{
	cl_kernel kernel = empty();

	OK(enqueue(kernel, 1, NULL, SIZES(8), SIZES(4)));
	OK(enqueue(kernel, 2, SIZES(1, 2), SIZES(8, 2), SIZES(2, 2)));
	return kernel;
}

EXPECT_REPORT(offset_overflows_after_good_enqueues, "invalid-global-offset", "in dimension 0", BEFORE_THE_RUNTIME)
{
	enqueue(after_good_enqueues(), 1, SIZES(-1), SIZES(8), NULL);
}

EXPECT_REPORT(group_too_large_after_good_enqueues, "block-too-large", "", .launches = 3)
{
	CHECK(enqueue(after_good_enqueues(), 1, NULL, SIZES(1 << 20), SIZES(1 << 20)) != CL_SUCCESS);
}

EXPECT_REPORT(second_axis_after_good_enqueues, "block-shape-mismatch", "global_work_size[1]", BEFORE_THE_RUNTIME)
{
	enqueue(after_good_enqueues(), 2, NULL, SIZES(8, 8), SIZES(2, 3));
}

/* PoCL accepts these two, so no refusal makes up for an axis that the quick path skips. */
EXPECT_REPORT(second_offset_after_good_enqueues, "invalid-global-offset", "in dimension 1", BEFORE_THE_RUNTIME)
{
	enqueue(after_good_enqueues(), 2, SIZES(0, -1), SIZES(2, 2), NULL);
}

EXPECT_REPORT(third_axis_after_good_enqueues, "invalid-global-offset", "in dimension 2", BEFORE_THE_RUNTIME)
{
	enqueue(after_good_enqueues(), 3, SIZES(0, 0, -1), SIZES(2, 2, 2), NULL);
}

/* The kernel's own limit counts only once the runtime has refused. */
EXPECT_REPORT(refusal_after_good_enqueues, "block-too-large", "", .launches = 3,
	      POSING("POSE_GROUP=4", "POSE_STRICT=1"))
{
	CHECK(enqueue(after_good_enqueues(), 1, NULL, SIZES(8), SIZES(8)) != CL_SUCCESS);
}

EXPECT_SILENCE(entries_past_the_dimensions_are_not_read)
{
	OK(enqueue(empty(), 2, SIZES(0, 0, -1), SIZES(2, 2, 0), SIZES(2, 2, 0)));
}

EXPECT_REPORT(offset_overflows_a_narrow_device, "invalid-global-offset", "32-bit", POSING("POSE_BITS=32"))
{
	enqueue(empty(), 1, SIZES(UINT32_MAX - 7), SIZES(8), NULL);
}

EXPECT_SILENCE(offset_fits_a_narrow_device, POSING("POSE_BITS=32"))
{
	OK(enqueue(empty(), 1, SIZES(UINT32_MAX - 8), SIZES(8), NULL));
}

EXPECT_REPORT(range_overflows_a_narrow_device, "grid-too-large", "global_work_size[0] is 4294967296",
	      POSING("POSE_BITS=32", "GPUCHECK_ACTION=abort"), .signal = SIGABRT)
{
	enqueue(empty(), 1, NULL, SIZES((size_t)UINT32_MAX + 1), NULL);
}

EXPECT_REPORT(offset_in_version_1_0, "invalid-global-offset", "OpenCL 1.0", POSING("POSE_VERSION=1.0"))
{
	OK(enqueue(empty(), 1, NULL, SIZES(8), NULL));
	enqueue(empty(), 1, SIZES(0), SIZES(8), NULL);
}

EXPECT_SILENCE(offset_in_version_1_1, POSING("POSE_VERSION=1.1"))
{
	OK(enqueue(empty(), 1, SIZES(4), SIZES(8), NULL));
}

EXPECT_REPORT(empty_range_in_version_2_0, "zero-volume-grid", "global_work_size[1] is 0",
	      POSING("POSE_VERSION=2.0", "GPUCHECK_ACTION=abort"), .signal = SIGABRT, .verify = speaks_opencl)
{
	enqueue(empty(), 2, NULL, SIZES(8, 0), NULL);
}

EXPECT_SILENCE(empty_range_in_version_2_1, POSING("POSE_VERSION=2.1"))
{
	only_on_pocl();
	OK(enqueue(empty(), 1, NULL, SIZES(0), NULL));
}

EXPECT_REPORT(no_dimensions, "zero-volume-grid", "work_dim of 0")
{
	EXPECT_STATUS(CL_INVALID_WORK_DIMENSION, enqueue(empty(), 0, NULL, SIZES(8), NULL));
}

EXPECT_REPORT(empty_work_group, "zero-volume-block", "local_work_size[1] is 0", BEFORE_THE_RUNTIME,
	      .verify = speaks_opencl)
{
	enqueue(empty(), 2, NULL, SIZES(8, 8), SIZES(8, 0));
}

EXPECT_SILENCE(largest_work_group)
{
	size_t most = device_number(CL_DEVICE_MAX_WORK_GROUP_SIZE);

	OK(enqueue(empty(), 2, NULL, SIZES(most / 2, 2), SIZES(most / 2, 2)));
}

EXPECT_REPORT(work_group_too_large, "block-too-large", "work-items but the device allows", .verify = speaks_opencl)
{
	size_t rows = device_number(CL_DEVICE_MAX_WORK_GROUP_SIZE) / 8 + 1;

	CHECK(enqueue(empty(), 2, NULL, SIZES(8, rows), SIZES(8, rows)) != CL_SUCCESS);
}

EXPECT_REPORT(work_group_too_long, "block-too-large", "the device's limit on that axis")
{
	size_t length = device_number(CL_DEVICE_MAX_WORK_ITEM_SIZES) + 1;

	CHECK(enqueue(empty(), 1, NULL, SIZES(length), SIZES(length)) != CL_SUCCESS);
}

EXPECT_SILENCE(understated_kernel_limit, POSING("POSE_GROUP=16"))
{
	OK(enqueue(empty(), 1, NULL, SIZES(32), SIZES(32)));
}

EXPECT_REPORT(enforced_kernel_limit, "block-too-large", "CL_KERNEL_WORK_GROUP_SIZE is 16",
	      POSING("POSE_GROUP=16", "POSE_STRICT=1"))
{
	OK(enqueue(empty(), 1, NULL, SIZES(32), SIZES(16)));
	EXPECT_STATUS(CL_INVALID_WORK_GROUP_SIZE, enqueue(empty(), 1, NULL, SIZES(32), SIZES(32)));
}

EXPECT_SILENCE(required_shape)
{
	OK(enqueue(usual_kernel("shaped"), 2, NULL, SIZES(8, 8), SIZES(4, 2)));
}

EXPECT_REPORT(transposed_shape, "block-shape-mismatch", "requires a work-group of (4,2,1)")
{
	EXPECT_STATUS(CL_INVALID_WORK_GROUP_SIZE, enqueue(usual_kernel("shaped"), 2, NULL, SIZES(8, 8), SIZES(2, 4)));
}

EXPECT_REPORT(required_shape_left_out, "block-shape-mismatch", "without a local size")
{
	only_on_pocl();
	EXPECT_STATUS(CL_INVALID_WORK_GROUP_SIZE, enqueue(usual_kernel("shaped"), 2, NULL, SIZES(8, 8), NULL));
}

EXPECT_REPORT(group_does_not_divide_the_range, "block-shape-mismatch",
	      "is 3, which does not divide global_work_size[0], 8", BEFORE_THE_RUNTIME, .verify = speaks_opencl)
{
	enqueue(empty(), 1, NULL, SIZES(8), SIZES(3));
}

EXPECT_SILENCE(non_uniform_groups_where_allowed, POSING("POSE_NON_UNIFORM=1"))
{
	only_on_pocl();
	empty();
	OK(enqueue(kernel_of(program_for(usual.context, NULL, "-cl-std=CL3.0"), "empty"), 1, NULL, SIZES(8), SIZES(3)));
}

EXPECT_REPORT(non_uniform_groups_not_asked_for, "block-shape-mismatch", "does not divide", POSING("POSE_NON_UNIFORM=1"))
{
	enqueue(empty(), 1, NULL, SIZES(8), SIZES(3));
}

static cl_kernel staged_with(size_t bytes)
{
	cl_kernel kernel = usual_kernel("staged");

	OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), NULL));
	OK(clSetKernelArg(kernel, 1, bytes, NULL));
	return kernel;
}

static size_t room_in_staged(void)
{
	cl_ulong fixed;

	OK(clGetKernelWorkGroupInfo(usual_kernel("staged"), NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(fixed), &fixed,
				    NULL));
	return device_number(CL_DEVICE_LOCAL_MEM_SIZE) - fixed;
}

EXPECT_SILENCE(all_of_local_memory)
{
	only_on_pocl();

	cl_kernel kernel = staged_with(room_in_staged() + 1);
	OK(clSetKernelArg(kernel, 1, room_in_staged(), NULL));
	OK(run(usual.queue, kernel));
}

EXPECT_REPORT(one_byte_too_much_local_memory, "shared-memory-too-large",
	      "B of local memory, more than the queue's device has", BEFORE_THE_RUNTIME)
{
	cl_kernel kernel = staged_with(room_in_staged() + 1);

	run(usual.queue, kernel);
}
