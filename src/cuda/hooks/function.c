#include "cuda/state/function.h"

#include "cuda/driver-log.h"
#include "cuda/rules/launch-rules.h"

static void get_by_name(struct gc_call *call, enum gc_kind kind, void *handle_address, struct gc_object *source,
			const char *name)
{
	if (gc_forward(call)) {
		gc_function_obtained(call, kind, *(void **)handle_address, source, name);
		gc_driver_log_skip();
		return;
	}
	gc_check_missing_name(call, source, name);
	gc_check_missing_code(call, source, name, NULL);
}

void hook_cuModuleGetFunction(struct gc_call *call, const struct cuModuleGetFunction_args *args)
{
	get_by_name(call, GC_KIND_CUfunction, args->hfunc, gc_object_find(GC_KIND_CUmodule, args->hmod), args->name);
}

void hook_cuLibraryGetKernel(struct gc_call *call, const struct cuLibraryGetKernel_args *args)
{
	get_by_name(call, GC_KIND_CUkernel, args->pKernel, gc_object_find(GC_KIND_CUlibrary, args->library),
		    args->name);
}

#if CUDA_VERSION >= 12040
/* The array may be longer than the list, and the driver leaves the rest of it alone. */
void hook_cuModuleEnumerateFunctions(struct gc_call *call, const struct cuModuleEnumerateFunctions_args *args)
{
	struct gc_object *module = gc_object_find(GC_KIND_CUmodule, args->mod);
	unsigned count = 0;

	if (gc_forward(call))
		GC_DRIVER(cuModuleGetFunctionCount)(&count, args->mod);
	for (unsigned i = 0; i < gc_min(count, args->numFunctions); i++)
		gc_function_obtained(call, GC_KIND_CUfunction, args->functions[i], module, NULL);
}

void hook_cuLibraryEnumerateKernels(struct gc_call *call, const struct cuLibraryEnumerateKernels_args *args)
{
	struct gc_object *library = gc_object_find(GC_KIND_CUlibrary, args->lib);
	unsigned count = 0;

	if (gc_forward(call))
		GC_DRIVER(cuLibraryGetKernelCount)(&count, args->lib);
	for (unsigned i = 0; i < gc_min(count, args->numKernels); i++)
		gc_function_obtained(call, GC_KIND_CUkernel, args->kernels[i], library, NULL);
}
#endif

void hook_cuKernelGetFunction(struct gc_call *call, const struct cuKernelGetFunction_args *args)
{
	bool succeeded = gc_forward(call);
	struct gc_function *kernel =
		succeeded ? gc_function_get(args->kernel) : gc_object_find(GC_KIND_CUkernel, args->kernel);
	struct gc_context *context = gc_context_ask(call->thread);

	if (!kernel || !context || kernel->object.entry.kind != GC_KIND_CUkernel)
		return;
	if (succeeded)
		gc_kernel_instantiated(call, *args->pFunc, kernel, context);
	else
		gc_check_missing_code(call, &kernel->object, kernel->name, context->device);
}

static void set_attribute(struct gc_call *call, const void *handle, const struct gc_device *device,
			  CUfunction_attribute attribute, int value)
{
	bool succeeded = gc_forward(call);
	struct gc_function *function =
		succeeded || call->result == CUDA_ERROR_INVALID_VALUE ? gc_function_get(handle) : NULL;

	if (!function)
		return;
	if (function->object.context)
		device = function->object.context->device;
	if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
		gc_function_changed(function, attribute, value);
	else if (succeeded)
		gc_function_opted_in(call, function, device, value);
	else
		gc_check_refused_opt_in(call, function, device, value);
}

void hook_cuFuncSetAttribute(struct gc_call *call, const struct cuFuncSetAttribute_args *args)
{
	set_attribute(call, args->hfunc, NULL, args->attrib, args->value);
}

void hook_cuKernelSetAttribute(struct gc_call *call, const struct cuKernelSetAttribute_args *args)
{
	set_attribute(call, args->kernel, gc_device_get(args->dev), args->attrib, args->val);
}
