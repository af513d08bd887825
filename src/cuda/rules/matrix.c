#include <string.h>

#include "base/memory.h"
#include "cuda/rules/launch-rules.h"
#include "image/ptx-matrix.h"

GC_RULE(matrix_address_space) = {
	.id = "matrix-address-space",
	.severity = GC_WARNING,
	.summary = "a tensor-core load or store may be given a thread's local memory",
	.explanation =
		"wmma is defined only on global and shared memory. nvcc warns when it can prove a local address, but "
		"not when the pointer is chosen at run time, and the GPU then gives wrong values without an error. "
		"The kernel's PTX is read at its first launch, so an image without PTX is not checked.",
	.fix = "Stage the matrix in shared memory.",
	.example = "half tile[256];            wmma::load_matrix_sync(a, staged ? tile : global, 16); // per thread\n"
		   "__shared__ half tile[256]; wmma::load_matrix_sync(a, staged ? tile : global, 16); // fixed",
};

/* Expanding this much takes some tens of milliseconds. */
enum { MAX_SCANNED_PTX = 32 << 20 };

struct question {
	bool (*ask)(const struct gc_kernel_info *kernel);
	bool answer;
};

static void visit(const struct gc_kernel_info *kernel, void *argument)
{
	struct question *question = argument;

	question->answer |= question->ask(kernel);
}

static bool ptx_of(const struct gc_function *function, const struct gc_device *device, struct gc_code *code)
{
	struct gc_image image = gc_image_of(gc_source_of(&function->object));

	if (!function->name || !gc_image_code_for(&image, device->sm, GC_CODE_PTX, code))
		return false;
	if (code->full_size > MAX_SCANNED_PTX)
		gc_blind_spot("PTX of more than %d MiB is not checked for matrix-address-space", MAX_SCANNED_PTX >> 20);
	return code->full_size <= MAX_SCANNED_PTX;
}

bool gc_is_bare_trap(const struct gc_function *function, const struct gc_device *device)
{
	struct question question = { .ask = gc_ptx_is_bare_trap };
	struct gc_code code;

	return ptx_of(function, device, &code) && gc_code_kernels(&code, function->name, visit, &question) &&
	       question.answer;
}

/* Asked once for a whole image, most of which have neither. */
static bool may_have_matrix_on_local(struct gc_code_module *source, const struct gc_code *code)
{
	if (!gc_load(source->ptx_scanned)) {
		GC_AUTOFREE char *text = gc_code_expand(code);

		gc_store(source->has_local_and_matrix, text && strstr(text, "wmma.") && strstr(text, "cvta.local"));
		gc_store(source->ptx_scanned, true);
	}
	return gc_load(source->has_local_and_matrix);
}

void gc_check_matrix(struct gc_check *check, const struct gc_cuda_launch *launch)
{
	const struct gc_function *function = launch->function;
	struct question question = { .ask = gc_ptx_matrix_on_local };
	struct gc_code code;

	if (function->signature->from_nvidia || !ptx_of(function, launch->context->device, &code) ||
	    !may_have_matrix_on_local((struct gc_code_module *)gc_source_of(&function->object), &code) ||
	    !gc_code_kernels(&code, function->name, visit, &question) || !question.answer)
		return;

	struct gc_finding *finding = gc_find(check, &gc_rule_matrix_address_space);
	if (!finding)
		return;
	gc_say(finding, "%s can pass the address of local (per-thread) memory to a wmma load or store",
	       gc_kernel_of(finding));
	gc_submit(finding);
}
