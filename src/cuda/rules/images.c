#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "cuda/rules/launch-rules.h"

GC_RULE(no_kernel_image) = {
	.id = "no-kernel-image",
	.severity = GC_WARNING,
	.summary = "an image holds no code that this GPU and driver can run",
	.explanation =
		"A cubin runs only on its own generation, and PTX only on a GPU at least as new, under a driver at "
		"least as new as its compiler. It is a warning when a kernel of a loaded library cannot be had, "
		"which is how a launch through the runtime fails, and a note when a load fails, since programs "
		"try one image and then another.",
	.fix = "Build for this GPU too (nvcc -gencode), or include PTX that the driver is new enough to compile.",
	.example = "nvcc -gencode arch=compute_80,code=sm_80 app.cu              # fails on sm_90\n"
		   "nvcc -gencode arch=compute_80,code=[sm_80,compute_80] app.cu # fixed",
};

static void describe_kernel(const struct gc_check *check, struct gc_subject *subject)
{
	const struct gc_kernel_subject *kernel = GC_CONTAINER(check, struct gc_call, check)->subject;

	subject->kernel = kernel->name;
	subject->device = kernel->device ? kernel->device->ordinal : -1;
}

void gc_set_kernel_subject(struct gc_call *call, const struct gc_kernel_subject *subject)
{
	call->check.describe = describe_kernel;
	call->subject = subject;
}

static bool is_image_failure(CUresult result)
{
	return result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

static void say_contents(struct gc_finding *finding, CUresult result, const struct gc_image *image,
			 const struct gc_device *device)
{
	GC_AUTOFREE char *contents = gc_image_contents(image);
	int version = 0;

	if (image->size)
		gc_say(finding, ": the image holds %s", contents);
	if (device) {
		gc_say(finding, "; GPU %d is sm_%u", device->ordinal, device->sm);
		gc_datum(finding, "sm", device->sm);
	}
	GC_DRIVER(cuDriverGetVersion)(&version);
	if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
		gc_say(finding, ", and that PTX is too new for the driver, which stops at CUDA %d.%d", version / 1000,
		       version % 1000 / 10);
		gc_advise(finding,
			  "Update the driver, or build a cubin for this GPU so that no PTX has to be compiled.");
	}
	gc_datum(finding, "driver_version", version);
}

static const struct gc_device *current_device(struct gc_call *call)
{
	const struct gc_context *context = gc_context_ask(call->thread);

	return context ? context->device : gc_device_get(0);
}

void gc_check_failed_load(struct gc_call *call, const void *address, const char *path)
{
	if (!is_image_failure(call->result))
		return;
	call->check.explained = true;

	struct gc_finding *finding = gc_find_at_most(&call->check, &gc_rule_no_kernel_image, GC_NOTE);
	if (!finding)
		return;

	struct gc_image image = address ? gc_image_at(address) : gc_image_from_file(path);
	gc_say(finding, "%s could not be loaded", address ? "an image" : path);
	say_contents(finding, call->result, &image, current_device(call));
	if (!address)
		free((void *)image.bytes);
	gc_submit(finding);
}

void gc_check_missing_code(struct gc_call *call, const struct gc_object *object, const char *kernel,
			   const struct gc_device *device)
{
	if (!is_image_failure(call->result) || call->check.explained)
		return;

	const struct gc_code_module *source = gc_source_of(object);
	struct gc_kernel_subject subject = { kernel, device ? device : current_device(call) };
	gc_set_kernel_subject(call, &subject);
	call->check.explained = true;

	struct gc_finding *finding = gc_find(&call->check, &gc_rule_no_kernel_image);
	if (!finding)
		return;

	struct gc_image image = gc_image_of(source);
	gc_say(finding, "%s has no code for this GPU", kernel ? gc_kernel_of(finding) : "the library");
	say_contents(finding, call->result, &image, subject.device);
	if (source)
		gc_relate(finding, source->object.created.stack, "the %s was loaded here",
			  gc_kinds[source->object.entry.kind].name);
	gc_submit(finding);
}
