#include "cuda/state/facts.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cuda/callers.h"
#include "cuda/state/function.h"
#include "cuda/state/module.h"

/* Each is a few tenths of a millisecond, which a program may pay once for every kernel that it launches. */
enum { QUICK_PLAIN_SIZE = 4 << 20, QUICK_COMPRESSED_SIZE = 256 << 10 };

const struct gc_kernel_facts gc_no_facts = { .limits = { .max_threads = UINT32_MAX,
							 .max_dynamic_shared = UINT32_MAX } };

static unsigned ask(CUfunction handle, CUfunction_attribute attribute)
{
	int value = 0;

	GC_DRIVER(cuFuncGetAttribute)(&value, attribute, handle);
	return value;
}

static bool ask_attributes(CUfunction handle, const struct gc_device *device, struct gc_kernel_facts *facts)
{
	facts->limits.max_threads = ask(handle, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
	if (!facts->limits.max_threads)
		return false;
	facts->limits.registers = ask(handle, CU_FUNC_ATTRIBUTE_NUM_REGS);
	facts->limits.static_shared = ask(handle, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
	facts->limits.max_dynamic_shared = ask(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
	if (!device->clusters)
		return true;
	facts->needs_cluster = ask(handle, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
	facts->large_clusters = ask(handle, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
	for (int axis = 0; axis < 3; axis++)
		facts->cluster[axis] = ask(handle, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis);
	return true;
}

static size_t count_parameters(CUfunction handle, bool *known)
{
	size_t count = 0;
	size_t offset;
	size_t size;
	CUresult result;

	while ((result = GC_DRIVER(cuFuncGetParamInfo)(handle, count, &offset, &size)) == CUDA_SUCCESS &&
	       count < GC_MAX_PARAMETERS)
		count++;
	*known = result == CUDA_ERROR_INVALID_VALUE;
	return *known ? count : 0;
}

static struct gc_signature *ask_signature(CUfunction handle, const struct gc_code_module *source)
{
	bool known;
	size_t count = count_parameters(handle, &known);
	struct gc_signature *signature = gc_zalloc(sizeof(*signature) + count * sizeof(signature->parameters[0]));

	if (!signature)
		return NULL;
	signature->known = known;
	signature->count = count;
	signature->from_nvidia = source ? source->from_nvidia : gc_made_by_nvidia_library(gc_stack_here());
	signature->maybe_jitted = source && source->maybe_jitted;
	for (size_t i = 0; i < count; i++) {
		size_t offset = 0;
		size_t size = 0;

		GC_DRIVER(cuFuncGetParamInfo)(handle, i, &offset, &size);
		signature->parameters[i] = (struct gc_parameter){ .offset = offset, .size = size };
		signature->packed_size = offset + size;
	}
	return signature;
}

static void take_from_image(const struct gc_kernel_info *kernel, void *argument)
{
	struct gc_kernel_facts *facts = argument;

	facts->limits.declared_max_threads = kernel->max_threads;
	memcpy(facts->limits.required_block, kernel->required_block, sizeof(kernel->required_block));
	facts->cluster_compiled_in = kernel->cluster[0];
	facts->grid_counts_clusters = kernel->grid_counts_clusters;
	facts->image_read = true;
}

static void read_image(const struct gc_function *function, const struct gc_code_module *source, unsigned sm,
		       bool thorough, struct gc_kernel_facts *facts)
{
	struct gc_image image = gc_image_of(source);
	struct gc_code code;

	if (!function->name || !gc_image_code_for(&image, sm, 0, &code))
		return;
	if (thorough ||
	    (!source->from_nvidia && code.full_size <= (code.compression ? QUICK_COMPRESSED_SIZE : QUICK_PLAIN_SIZE)))
		gc_code_kernels(&code, function->name, take_from_image, facts);
}

bool gc_facts_ask(struct gc_function *function, const struct gc_context *context, bool thorough,
		  struct gc_kernel_facts *facts)
{
	CUfunction handle = gc_handle_of(&function->object);
	const struct gc_code_module *source = gc_source_of(&function->object);
	bool first_sight = !gc_load(function->signature);

	*facts = function->facts;
	if (!ask_attributes(handle, context->device, facts))
		return false;
	if (!facts->image_read && (first_sight || thorough))
		read_image(function, source, context->device->sm, thorough, facts);
	if (first_sight) {
		struct gc_signature *none = NULL;
		struct gc_signature *signature = ask_signature(handle, source);

		if (!signature)
			return false;
		if (!__atomic_compare_exchange_n(&function->signature, &none, signature, false, __ATOMIC_ACQ_REL,
						 __ATOMIC_ACQUIRE))
			free(signature);
	}
	function->facts = *facts;
	gc_store(function->described, true);
	return true;
}
