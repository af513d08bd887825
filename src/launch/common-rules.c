#include "launch/common-rules.h"

#include "base/lock.h"
#include "base/memory.h"

enum gc_severity gc_ceiling_for_records(bool has_gap)
{
	return has_gap || gc_allocation_failures() || gc_skipped_a_call ? GC_LOWERED : GC_ERROR;
}

GC_RULE(cross_device_launch) = {
	.id = "cross-device-launch",
	.severity = GC_ERROR,
	.summary = "a kernel of one device is launched on another",
	.explanation =
		"A CUfunction belongs to the context that loaded it, and a launch runs where its stream is; for a "
		"default stream that is the current context. The usual cause is a cache of functions that is not "
		"keyed by device. A CUkernel has no context and runs anywhere. In OpenCL, the kernel's program was not "
		"built for the queue's device or for a device that it was partitioned from.",
	.fix = "Load the module once per device, or launch a CUkernel from cuLibraryGetKernel.",
	.example = "cuLaunchKernel(function[0], 1, 1, 1, 32, 1, 1, 0, stream[1], args, NULL); // GPU 0's function\n"
		   "cuLaunchKernel(function[1], 1, 1, 1, 32, 1, 1, 0, stream[1], args, NULL); // fixed",
};

GC_RULE(cross_context_launch) = {
	.id = "cross-context-launch",
	.severity = GC_ERROR,
	.summary = "a kernel or its data belongs to another context than the launch",
	.explanation = "This often follows from mixing cuCtxCreate with a library that uses the primary context. Green "
		       "contexts descend from the primary context, and share functions with it and with each other. In "
		       "OpenCL, the kernel, queue, buffers and events of a call all have to share one context, and the "
		       "queue's device has to be one of that context's or descend from one.",
	.fix = "Load the module in the stream's context, or use the primary context (cuDevicePrimaryCtxRetain) "
	       "throughout.",
	.example = "cuCtxCreate(&context, NULL, 0, device);     // apart from the runtime's\n"
		   "cuDevicePrimaryCtxRetain(&context, device); // fixed",
};

GC_RULE(invalid_kernel_arguments) = {
	.id = "invalid-kernel-arguments",
	.severity = GC_ERROR,
	.summary = "the arguments of a launch do not match the kernel's parameters",
	.explanation =
		"kernelParams needs the address of one value for each parameter, and a packed buffer needs exactly "
		"the parameters' size, without a struct's trailing padding. Whether each entry can be read is "
		"probed at a kernel's first launch; a short array whose next slots happen to be readable escapes. In "
		"OpenCL, an argument was never set, or has the wrong size or address space.",
	.fix = "Pass one array with the address of each argument, in the kernel's order.",
	.example = "void *args[] = { (void *)data, &n }; // the pointer itself\n"
		   "void *args[] = { &data, &n };        // fixed",
};

GC_RULE(use_after_destroy) = {
	.id = "use-after-destroy",
	.severity = GC_ERROR,
	.summary = "a handle is used after it was destroyed",
	.explanation =
		"The driver may crash, refuse, or act on another object. A handle also dies with its module, its "
		"library or its context, and when the primary context is reset or released for the last time. "
		"Nothing is reported once the address has been handed out again, or while the process exits. An OpenCL "
		"object is destroyed when its last reference and the last object made from it are released; a kernel "
		"holds no reference to its arguments.",
	.fix = "Destroy the object after its last use, and drop cached handles when their owner goes.",
	.example = "cuStreamDestroy(stream); cuStreamSynchronize(stream); // dead\n"
		   "cuStreamSynchronize(stream); cuStreamDestroy(stream); // fixed",
};

GC_RULE(invalid_handle) = {
	.id = "invalid-handle",
	.severity = GC_ERROR,
	.summary = "a handle is NULL or of the wrong kind",
	.explanation =
		"A NULL handle usually comes from an earlier call whose failure was ignored. The wrong kind comes "
		"from a cast or from a binding that passes integers.",
	.fix = "Check the result of the call that should have made the handle, and the order of the arguments.",
	.example = "cuStreamSynchronize((CUstream)event); // not a stream\n"
		   "cuEventSynchronize(event);            // fixed",
};

GC_RULE(out_of_bounds) = {
	.id = "out-of-bounds",
	.severity = GC_ERROR,
	.summary = "a copy or fill runs past the end of an allocation",
	.explanation =
		"The driver refuses most of these with a bare INVALID_VALUE. Adjacent mappings count as one range. "
		"Within a sub-allocator's memory, only blocks declared through gpucheck.h have bounds. In OpenCL it "
		"covers reads, writes, copies, fills, mappings and sub-buffers of a buffer.",
	.fix = "Count the size in bytes and subtract any offset from it.",
	.example = "cudaMemcpy(host, data + offset, size, cudaMemcpyDefault);          // too long by the offset\n"
		   "cudaMemcpy(host, data + offset, size - offset, cudaMemcpyDefault); // fixed",
};

GC_RULE(driver_error) = {
	.id = "driver-error",
	.severity = GC_NOTE,
	.summary = "a driver call failed for a reason that no other rule names",
	.explanation =
		"Correct programs try calls and fall back, so this is only context for when something else goes "
		"wrong. Queries whose failure is an answer are left out. The driver's own log is quoted where it "
		"has one.",
	.fix = "Check the call's result, if the program does not.",
	.example = "cuModuleGetFunction(&f, module, \"saxpy\");       // a C++ kernel\n"
		   "cuModuleGetFunction(&f, module, \"_Z5saxpyPfi\"); // fixed",
};
