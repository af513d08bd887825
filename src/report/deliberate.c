#include "report/deliberate.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

/* A row matches when the call site's module or function does. A program's own mistakes have no place here. */
static const struct {
	const char *rule;
	const char *call_site;
} deliberate[] = {
	/* NCCL asks for every kernel that it has, and skips those that were built for other GPUs. */
	{ "no-kernel-image", "libnccl*" },
	{ "no-kernel-image", "ncclInitKernelsForDevice*" },
	/* It also sets up its connections on streams of its own, in the middle of a capture. */
	{ "capture-escape", "libnccl*" },
	/* These try an engine, an opt-in or a feature, and fall back. */
	{ "no-kernel-image", "libcudnn*" },
	{ "driver-error", "libcublas*" },
	{ "driver-error", "libcudnn*" },
	{ "driver-error", "libcufft*" },
	{ "driver-error", "libcupti*" },
	{ "driver-error", "libnccl*" },
	/* PyTorch's allocator tries fabric handles first, and frees its cache to try again when memory runs out. */
	{ "driver-error", "libc10_cuda*" },
};

bool gc_is_deliberate(const json_object *finding)
{
	const json_object *stack = gc_json_get(finding, "stack");
	const json_object *site = gc_json_length(stack) ? json_object_array_get_idx(stack, 0) : NULL;
	const char *rule = gc_json_get_text(finding, "rule");
	const char *module = gc_json_get_text(site, "module");
	const char *function = gc_json_get_text(site, "function");

	for (size_t i = 0; rule && i < GC_COUNT(deliberate); i++)
		if (strcmp(deliberate[i].rule, rule) == 0 &&
		    ((module && fnmatch(deliberate[i].call_site, gc_base_name(module), 0) == 0) ||
		     (function && fnmatch(deliberate[i].call_site, function, 0) == 0)))
			return true;
	return false;
}
