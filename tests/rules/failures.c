/* Calls that fail because of where they are made, or of what an image holds. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/gpu.h"

static CUcontext context;
static CUfunction function;

static void launch_without_context(void)
{
	FAILS(INVALID_CONTEXT, LAUNCH(function));
}

static void launch_with_context(void)
{
	OK(cuCtxSetCurrent(context));
	OK(LAUNCH(function));
}

EXPECT_REPORT(launch_on_a_new_thread, "no-current-context", "empty was loaded by thread", .related = "obtained",
	      .no_notes = true)
{
	use_gpu(0);
	function = function_named("empty");
	in_thread(launch_without_context);
}

EXPECT_SILENCE(launch_on_a_new_thread_with_a_context)
{
	context = use_gpu(0);
	function = function_named("empty");
	in_thread(launch_with_context);
}

EXPECT_REPORT(stream_without_context, "no-current-context", "no current context for cuStreamCreate")
{
	CUstream stream;

	OK(cuInit(0));
	FAILS(INVALID_CONTEXT, cuStreamCreate(&stream, 0));
}

EXPECT_SILENCE(popping_until_it_fails)
{
	use_gpu(0);
	OK(cuCtxPopCurrent(&context));
	FAILS(INVALID_CONTEXT, cuCtxPopCurrent(&context));
}

static void create_a_stream(void *result)
{
	CUstream stream;

	*(CUresult *)result = cuStreamCreate(&stream, 0);
}

static void set_flag(void *flag)
{
	*(bool *)flag = true;
}

EXPECT_REPORT(call_in_host_callback, "call-in-host-callback", "cuStreamCreate is called inside a host callback")
{
	CUresult result = CUDA_SUCCESS;

	use_gpu(0);
	OK(cuLaunchHostFunc(NULL, create_a_stream, &result));
	OK(cuCtxSynchronize());
	FAILS(NOT_PERMITTED, result);
}

EXPECT_SILENCE(call_after_a_host_callback)
{
	bool called = false;

	use_gpu(0);
	OK(cuLaunchHostFunc(NULL, set_flag, &called));
	OK(cuCtxSynchronize());
	CHECK(called && new_stream(0));
}

static void probe(void)
{
	FAILS(NOT_INITIALIZED, cuInit(0));
}

static void work(void)
{
	CUstream stream;

	probe();
	FAILS(NOT_INITIALIZED, cuStreamCreate(&stream, 0));
}

static void use_first_gpu(void)
{
	use_gpu(0);
}

EXPECT_REPORT(fork_after_init, "fork-after-init", "cuStreamCreate fails because", .related = "parent initialized CUDA")
{
	use_gpu(0);
	in_child(work);
}

EXPECT_NOTE(forked_child_only_probes, "fork-after-init", "cuInit fails")
{
	use_gpu(0);
	in_child(probe);
}

static void fail_in_child(void (*first)(void), void (*leave)(int status))
{
	int status;

	use_gpu(0);
	if (fork() == 0) {
		first();
		leave(3);
	}
	CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 3);
}

EXPECT_REPORT(forked_child_probes_and_fails, "fork-after-init", "it then exits with status 3")
{
	fail_in_child(probe, exit);
}

EXPECT_REPORT(forked_child_probes_and_fails_without_exit_handlers, "fork-after-init", "it then exits with status 3")
{
	fail_in_child(probe, _exit);
}

EXPECT_REPORT(forked_child_that_works_and_fails_is_one_error, "fork-after-init", "cuStreamCreate fails because")
{
	fail_in_child(work, _Exit);
}

static void leave_cuda_alone(void)
{
}

EXPECT_SILENCE(forked_child_fails_for_another_reason, .no_notes = true)
{
	fail_in_child(leave_cuda_alone, _exit);
}

EXPECT_SILENCE(fork_before_init, .no_notes = true)
{
	int version;

	OK(cuDriverGetVersion(&version));
	in_child(use_first_gpu);
	use_gpu(0);
}

static void quotes_the_log(const struct outcome *outcome)
{
	CHECK(strstr(text_at(outcome->finding, "/message"), "the driver says: "));
}

static void quotes_nothing(const struct outcome *outcome)
{
	CHECK(!strstr(text_at(outcome->finding, "/message"), "the driver says"));
}

/* The load succeeds, but leaves a line in the log. The failure leaves no reason. */
static void fail_after_a_load(CUresult (*load)(CUlibrary *, const char *, CUjit_option *, void **, unsigned,
					       CUlibraryOption *, void **, unsigned),
			      useconds_t pause)
{
	CUlibrary library;

	use_h100();
	OK(load(&library, image_path("basic-sm_80.fatbin"), NULL, NULL, 0, NULL, NULL, 0));
	usleep(pause);
	FAILS(INVALID_VALUE, cuMemAlloc(NULL, 1));
}

EXPECT_NOTE(log_of_a_load_just_before, "driver-error", "cuMemAlloc failed", .verify = quotes_nothing,
	    .simulated_only = true)
{
	fail_after_a_load(cuLibraryLoadFromFile, 0);
}

EXPECT_NOTE(log_of_an_unseen_call_long_before, "driver-error", "cuMemAlloc failed", .verify = quotes_nothing,
	    .simulated_only = true)
{
	fail_after_a_load(UNSEEN(cuLibraryLoadFromFile), 10000);
}

EXPECT_NOTE(other_failure, "driver-error", "cuLaunchKernelEx failed with CUDA_ERROR_INVALID_VALUE",
	    .verify = quotes_the_log)
{
	use_gpu(0);
	FAILS(INVALID_VALUE, LAUNCH(function_named("empty"), .attribute.id = 1000));
}

EXPECT_NOTE(function_missing, "driver-error", "no kernel 'fill'; the nearest are _Z4fillPfi, ")
{
	use_gpu(0);
	FAILS(NOT_FOUND, cuModuleGetFunction(&function, load_module("basic.ptx"), "fill"));
}

EXPECT_NOTE(image_for_other_arch, "no-kernel-image", "holds sm_80 and no PTX; GPU 0 is sm_90", .no_notes = true)
{
	CUmodule module;

	use_h100();
	FAILS(NO_BINARY_FOR_GPU, cuModuleLoad(&module, image_path("basic-sm_80.cubin")));
}

EXPECT_WARNING(library_for_other_arch, "no-kernel-image", "empty has no code for this GPU: the image holds sm_80",
	       .related = "library was loaded")
{
	CUkernel kernel;

	use_h100();
	FAILS(NO_BINARY_FOR_GPU, cuLibraryGetKernel(&kernel, load_library("basic-sm_80.fatbin"), "empty"));
}

EXPECT_SILENCE(library_for_the_same_generation, .simulate = "sm_89", .no_notes = true)
{
	use_gpu(0);
	OK(LAUNCH(kernel_in("basic-sm_80.fatbin", "empty")));
}

EXPECT_WARNING(library_for_one_of_two_gpus, "no-kernel-image", "GPU 1 is sm_90", .simulate = "sm_80,sm_90")
{
	use_gpu(1);
	FAILS(NO_BINARY_FOR_GPU, LAUNCH(kernel_in("basic-sm_80.fatbin", "empty")));
}

EXPECT_NOTE(ptx_too_new, "no-kernel-image", "PTX 9.9 for compute_70; GPU 0 is sm_90, and that PTX is too new")
{
	CUmodule module;

	use_h100();
	FAILS(UNSUPPORTED_PTX_VERSION, cuModuleLoadData(&module, ".version 9.9\n.target sm_70\n.entry k() { ret; }"));
}
