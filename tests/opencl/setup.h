/* Short forms of what most OpenCL cases do. They check every status but the one under test. */
#pragma once

#include <signal.h>

#include "harness/harness.h"
#include "opencl/headers.h"

#define EXPECT_STATUS(wanted, call) expect_status(__FILE__, __LINE__, #call, wanted, call)
#define OK(call) EXPECT_STATUS(CL_SUCCESS, call)
void expect_status(const char *file, int line, const char *call, cl_int wanted, cl_int got);

/* For misuse that kills a runtime: the case ends at the finding, which also shows that it comes first. */
#define BEFORE_THE_RUNTIME .environment = { "GPUCHECK_ACTION=abort" }, .signal = SIGABRT

/* Makes the runtime answer as another would; see support/opencl-poser.c. */
#define POSING(...) .preload_after = "opencl-poser.so", .environment = { __VA_ARGS__ }

#define SIZES(...) ((const size_t[]){ __VA_ARGS__ })

/* Skips the case if there is none. */
cl_device_id device_at(unsigned index);
cl_platform_id platform(void);
void only_on_pocl(void);

/* The first two parts of an equal partition. */
void halve(cl_device_id whole, cl_device_id parts[2]);

cl_context context_of(cl_device_id first, cl_device_id second);
cl_command_queue queue_on(cl_context context, cl_device_id device);
cl_mem buffer_in(cl_context context, size_t size);

/* The tests' kernels, built for `device` or else for the whole context. */
cl_program program_for(cl_context context, cl_device_id device, const char *options);
cl_kernel kernel_of(cl_program program, const char *name);

/* One context on the first device, with a queue and the program. */
extern struct usual {
	cl_device_id device;
	cl_context context;
	cl_command_queue queue;
	cl_program program;
} usual;

/* Sets that up if need be. */
cl_kernel usual_kernel(const char *name);

/* Eight work-items, and a wait for them. */
cl_int run(cl_command_queue queue, cl_kernel kernel);

/* On the usual queue, with a wait. */
cl_int enqueue(cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local);

cl_ulong device_number(cl_device_info name);
