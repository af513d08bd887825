#include "cuda/devices/opt-ins.h"

#include <stdlib.h>

#include "base/lock.h"
#include "base/memory.h"
#include "cuda/devices/contexts.h"

struct opt_in {
	CUkernel kernel;
	CUfunction_attribute attribute;
	CUdevice device;
	int value;
	CUlibrary library;
};

/* Only kernels that need more than the usual limits are here. Under GC_LOCK_DEVICES. */
static struct opt_in *opt_ins;
static size_t opt_in_count;

static bool is_opt_in(CUfunction_attribute attribute)
{
	return attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
	       attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
}

static struct opt_in *find(CUkernel kernel, CUfunction_attribute attribute, CUdevice device)
{
	for (size_t i = 0; i < opt_in_count; i++)
		if (opt_ins[i].kernel == kernel && opt_ins[i].attribute == attribute && opt_ins[i].device == device)
			return &opt_ins[i];
	return NULL;
}

static bool recall(int *value, CUkernel kernel, CUfunction_attribute attribute, CUdevice device)
{
	GC_LOCKED(GC_LOCK_DEVICES);
	const struct opt_in *known = find(kernel, attribute, device);

	if (known)
		*value = known->value;
	return known;
}

static CUresult remember(const struct opt_in *opt_in)
{
	GC_LOCKED(GC_LOCK_DEVICES);
	struct opt_in *slot = find(opt_in->kernel, opt_in->attribute, opt_in->device);

	if (!slot && !gc_reserve(&opt_ins, opt_in_count, sizeof(*opt_ins)))
		return CUDA_ERROR_OUT_OF_MEMORY;
	*(slot ? slot : &opt_ins[opt_in_count++]) = *opt_in;
	return CUDA_SUCCESS;
}

/* A function whose value is not the kernel's `former` one has a setting of its own, which overrides the kernel's. */
static CUresult set_in_current_context(const struct opt_in *opt_in, const int *former)
{
	CUfunction function;
	int value;

	GC_TRY(GC_REAL(cuKernelGetFunction)(&function, opt_in->kernel));
	GC_TRY(GC_REAL(cuFuncGetAttribute)(&value, opt_in->attribute, function));
	if (former && value != *former)
		return CUDA_SUCCESS;
	return GC_REAL(cuFuncSetAttribute)(function, opt_in->attribute, opt_in->value);
}

static CUresult set_in(CUcontext context, const struct opt_in *opt_in, const int *former)
{
	GC_TRY(GC_REAL(cuCtxPushCurrent_v2)(context));

	CUresult result = set_in_current_context(opt_in, former);
	GC_REAL(cuCtxPopCurrent_v2)(&context);
	return result;
}

static size_t copy_all(struct opt_in **copy)
{
	GC_LOCKED(GC_LOCK_DEVICES);

	*copy = gc_copy_of(opt_ins, opt_in_count, sizeof(*opt_ins));
	return *copy ? opt_in_count : 0;
}

void gc_apply_opt_ins(CUcontext context, CUdevice device)
{
	GC_AUTOFREE struct opt_in *copy = NULL;

	for (size_t i = 0, count = copy_all(&copy); i < count; i++)
		if (copy[i].device == device)
			set_in(context, &copy[i], NULL);
}

/* Without a context, only the real call can say whether the value is allowed. */
static CUresult try_on_real_gpu(const struct opt_in *opt_in)
{
	int real_value;

	GC_TRY(GC_REAL(cuKernelGetAttribute)(&real_value, opt_in->attribute, opt_in->kernel, 0));
	GC_TRY(GC_REAL(cuKernelSetAttribute)(opt_in->attribute, opt_in->value, opt_in->kernel, 0));
	return GC_REAL(cuKernelSetAttribute)(opt_in->attribute, real_value, opt_in->kernel, 0);
}

GC_REPLACE(cuKernelSetAttribute, CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device)
{
	struct opt_in opt_in = { kernel, attribute, device, value, .library = NULL };
	int former;
	bool is_known = recall(&former, kernel, attribute, device);

	/* Many libraries opt in again before every launch. */
	if (is_known && former == value)
		return CUDA_SUCCESS;
	/* A driver before 12.5 does not tell the library, and so not when the kernel's handle dies. */
	if (!is_opt_in(attribute) || !gc_is_logical_device(device) ||
	    GC_REAL(cuKernelGetLibrary)(&opt_in.library, kernel) != CUDA_SUCCESS)
		return next(attribute, value, kernel, device);
	if (!is_known)
		GC_TRY(GC_REAL(cuKernelGetAttribute)(&former, attribute, kernel, 0));

	GC_AUTOFREE CUcontext *contexts = NULL;
	size_t count = gc_contexts_of(device, &contexts);
	if (!count)
		GC_TRY(try_on_real_gpu(&opt_in));
	for (size_t i = 0; i < count; i++)
		GC_TRY(set_in(contexts[i], &opt_in, &former));
	return remember(&opt_in);
}

GC_REPLACE(cuKernelGetAttribute, int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device)
{
	GC_TRY(next(value, attribute, kernel, device));
	recall(value, kernel, attribute, device);
	return CUDA_SUCCESS;
}

GC_REPLACE(cuLibraryUnload, CUlibrary library)
{
	gc_lock(GC_LOCK_DEVICES);
	for (size_t i = opt_in_count; i--;)
		if (opt_ins[i].library == library)
			opt_ins[i] = opt_ins[--opt_in_count];
	gc_unlock(GC_LOCK_DEVICES);
	return next(library);
}
