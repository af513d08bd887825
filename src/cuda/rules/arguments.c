#include "base/probe.h"
#include "cuda/rules/launch-rules.h"
#include "launch/common-rules.h"

enum { MAX_EXTRA_WORDS = 16 };

struct packed {
	const void *buffer;
	const size_t *size;
};

static struct gc_finding *begin(struct gc_check *check, const struct gc_signature *signature)
{
	struct gc_finding *finding = gc_find(check, &gc_rule_invalid_kernel_arguments);

	if (!finding)
		return NULL;
	gc_say(finding, "%s takes %zu parameter%s", gc_kernel_of(finding), signature->count,
	       signature->count == 1 ? "" : "s");
	gc_datum(finding, "parameters", signature->count);
	return finding;
}

GC_COLD static void report_passing(struct gc_check *check, const struct gc_signature *signature, const char *problem)
{
	struct gc_finding *finding = begin(check, signature);

	if (!finding)
		return;
	gc_say(finding, " but %s", problem);
	gc_submit(finding);
}

GC_COLD static void report_entry(struct gc_check *check, const struct gc_signature *signature, size_t index,
				 const char *problem)
{
	struct gc_finding *finding = begin(check, signature);

	if (!finding)
		return;
	gc_say(finding, " but kernelParams[%zu] %s", index, problem);
	gc_datum(finding, "index", index);
	gc_submit(finding);
}

GC_COLD static void report_packed_size(struct gc_check *check, const struct gc_signature *signature, size_t size)
{
	struct gc_finding *finding = begin(check, signature);

	if (!finding)
		return;
	gc_say(finding, " in %u B but the argument buffer is %zu B", signature->packed_size, size);
	gc_advise(finding, "Set CU_LAUNCH_PARAM_BUFFER_SIZE to %u, where the last parameter ends.",
		  signature->packed_size);
	gc_datum(finding, "size", size);
	gc_datum(finding, "expected", signature->packed_size);
	gc_submit(finding);
}

static struct packed read_extra(void *const *extra, bool probe)
{
	struct packed packed = { 0 };

	/* An unknown key ends it too, as the driver refuses the launch there. */
	for (size_t i = 0; i < MAX_EXTRA_WORDS && (!probe || gc_readable(&extra[i], sizeof(void *))); i += 2) {
		if (extra[i] == CU_LAUNCH_PARAM_BUFFER_POINTER)
			packed.buffer = extra[i + 1];
		else if (extra[i] == CU_LAUNCH_PARAM_BUFFER_SIZE)
			packed.size = extra[i + 1];
		else
			break;
	}
	return packed;
}

static void check_packed(struct gc_check *check, struct gc_cuda_launch *launch, bool probe)
{
	const struct gc_signature *signature = launch->function->signature;
	struct packed packed = read_extra(launch->extra, probe);

	if (launch->parameters) {
		if (signature->count || check->pass == GC_PASS_REFUSED)
			report_passing(check, signature, "both kernelParams and extra are given");
	} else if (!packed.buffer || !packed.size) {
		if (signature->count)
			report_passing(check, signature, "extra lacks the argument buffer or its size");
	} else if (probe && !gc_readable(packed.size, sizeof(*packed.size))) {
		report_passing(check, signature,
			       "CU_LAUNCH_PARAM_BUFFER_SIZE is not followed by the address of a size");
	} else if (*packed.size != signature->packed_size) {
		/* A kernel without parameters ignores the buffer, and NVIDIA's may leave out ones that they do not use.
		 */
		if ((signature->count && !signature->from_nvidia) || check->pass == GC_PASS_REFUSED)
			report_packed_size(check, signature, *packed.size);
	} else if (probe && !gc_readable(packed.buffer, *packed.size)) {
		report_passing(check, signature, "the argument buffer is unreadable");
	} else {
		launch->packed = packed.buffer;
		launch->arguments_readable = true;
	}
}

bool gc_accept_packed(struct gc_cuda_launch *launch)
{
	check_packed(&(struct gc_check){ .pass = GC_PASS_CACHED }, launch, false);
	return launch->arguments_readable;
}

static bool is_device_only(const void *address)
{
	const struct gc_block *block = gc_allocation_peek((uintptr_t)address);

	return block && !gc_readable(address, 1);
}

static bool probe_array(struct gc_check *check, const struct gc_cuda_launch *launch)
{
	const struct gc_signature *signature = launch->function->signature;

	for (size_t i = 0; i < signature->count; i++) {
		void *const *entry = &launch->parameters[i];
		bool in_array = gc_readable(entry, sizeof(*entry));

		if (in_array && (!*entry || is_device_only(*entry)))
			break;
		if (!in_array || !gc_readable(*entry, signature->parameters[i].size)) {
			report_entry(check, signature, i,
				     "is unreadable: the array is too short, or holds a value in place of its address");
			return false;
		}
	}
	return true;
}

/* Most arguments are in the callers' frames. No device memory shares a granule with those, so they need no lookup. */
GC_INLINE bool are_on_the_stack(void *const *entries, size_t count)
{
	void *const *upper_half = entries + count / 2;
	uintptr_t bits_of_any = gc_stack_pointer();
	uintptr_t bits_of_all = bits_of_any;
	ptrdiff_t i = (ptrdiff_t)((count - 1) / 2);

	/* Two at a time, which halves the loop's own cost. */
	gc_keep(upper_half);
	do {
		bits_of_any |= (uintptr_t)entries[i];
		gc_keep(bits_of_any);
		bits_of_any |= (uintptr_t)upper_half[i];
		gc_keep(i);
		bits_of_all &= (uintptr_t)entries[i];
		gc_keep(bits_of_all);
		bits_of_all &= (uintptr_t)upper_half[i];
	} while (--i >= 0);
	return (bits_of_any ^ bits_of_all) >> GC_GRANULE_SHIFT == 0;
}

bool gc_check_argument_array(struct gc_check *check, const struct gc_cuda_launch *launch)
{
	const struct gc_signature *signature = launch->function->signature;
	size_t count = signature->count;

	if (!count || gc_likely(are_on_the_stack(launch->parameters, count)))
		return true;
	for (size_t i = 0; i < count; i++) {
		const void *entry = launch->parameters[i];

		if (gc_likely(entry && !gc_allocation_peek((uintptr_t)entry)))
			continue;
		if (check && entry && !is_device_only(entry))
			continue;
		if (check)
			report_entry(check, signature, i,
				     entry ? "is a device pointer, not the address of one" : "is NULL");
		return false;
	}
	return true;
}

void gc_check_arguments(struct gc_check *check, struct gc_cuda_launch *launch)
{
	const struct gc_signature *signature = launch->function->signature;
	bool probe = !gc_load(signature->launched) || check->pass != GC_PASS_CACHED;

	if (!signature->known || launch->parameters_set_earlier)
		return;
	if (launch->extra && (!launch->parameters || launch->extra[0] != CU_LAUNCH_PARAM_END))
		check_packed(check, launch, probe);
	else if (!launch->parameters && signature->count)
		report_passing(check, signature, "kernelParams and extra are both NULL");
	else
		launch->arguments_readable =
			(!probe || probe_array(check, launch)) && gc_check_argument_array(check, launch);
}
