#include <inttypes.h>

#include "cuda/memory/accepted.h"
#include "cuda/memory/verdict.h"
#include "cuda/rules/launch-rules.h"
#include "cuda/rules/ordering.h"
#include "report/options.h"

GC_RULE(cross_device_pointer_argument) = {
	.id = "cross-device-pointer-argument",
	.severity = GC_WARNING,
	.summary = "a kernel is given memory of another GPU, which it cannot reach",
	.explanation = "The launch succeeds, and some later call fails with an illegal address. The usual cause is a "
		       "missing device guard. Peer access, pool access and the access rights of mappings all count.",
	.fix = "Make the memory's device current before the launch (a device guard), or grant this GPU access to it.",
	.example = "cudaSetDevice(0); kernel<<<1, 256>>>(data_on_gpu_1); // out of reach\n"
		   "cudaSetDevice(1); kernel<<<1, 256>>>(data_on_gpu_1); // fixed",
};

GC_RULE(freed_pointer_argument) = {
	.id = "freed-pointer-argument",
	.severity = GC_WARNING,
	.summary = "a kernel is given memory that has been freed",
	.explanation = "While a neighbouring allocation keeps the page mapped, the kernel runs without any error. The "
		       "last 16384 freed blocks are remembered, until their addresses are reused.",
	.fix = "Keep the memory alive until the launch has been enqueued.",
	.example = "cudaFree(data); kernel<<<1, 256>>>(data); // freed\n"
		   "kernel<<<1, 256>>>(data); cudaFree(data); // fixed",
};

GC_RULE(unmapped_pointer_argument) = {
	.id = "unmapped-pointer-argument",
	.severity = GC_WARNING,
	.summary = "a kernel is given virtual memory that is not mapped, or not accessible",
	.explanation =
		"Reserved addresses need both cuMemMap and cuMemSetAccess, and need both again after cuMemUnmap.",
	.fix = "Map the range and call cuMemSetAccess for this device before the launch.",
	.example = "cuMemMap(data, size, 0, memory, 0);                                        // no access yet\n"
		   "cuMemMap(data, size, 0, memory, 0); cuMemSetAccess(data, size, &access, 1); // fixed",
};

GC_RULE(host_pointer_argument) = {
	.id = "host-pointer-argument",
	.severity = GC_WARNING,
	.summary = "a kernel is given ordinary host memory",
	.explanation = "Pinned, registered and managed memory are fine. Pageable memory works only where the system "
		       "supports it (HMM or ATS); there it is reported only if TARGETS is set.",
	.fix = "Copy the data to the device, or allocate it as pinned or managed memory.",
	.example = "float *data = malloc(size);               // the GPU cannot read it\n"
		   "float *data; cudaMallocHost(&data, size); // fixed",
};

GC_RULE(misaligned_pointer_argument) = {
	.id = "misaligned-pointer-argument",
	.severity = GC_WARNING,
	.summary = "a kernel's pointer is not aligned for its type",
	.explanation =
		"The GPU faults on a misaligned access. Slices of a tensor that are cast to a vector type are the "
		"usual cause. The alignment is known for C's scalar types and CUDA's half and vector types.",
	.fix = "Handle the unaligned head with scalar accesses, or copy the slice first.",
	.example = "kernel<<<1, 256>>>((float4 *)(data + 1)); // 4 B past a multiple of 16\n"
		   "kernel<<<1, 256>>>((float4 *)(data + 4)); // fixed",
};

static const struct gc_rule *rule_for(const struct gc_place *place, struct gc_slot slot, const struct gc_device *device)
{
	switch (place->verdict) {
	case GC_ADDRESS_LIVE:
		return place->address & slot.misalignment ? &gc_rule_misaligned_pointer_argument : NULL;
	case GC_ADDRESS_FREED:
		return &gc_rule_freed_pointer_argument;
	case GC_ADDRESS_UNMAPPED:
		return &gc_rule_unmapped_pointer_argument;
	case GC_ADDRESS_OTHER_DEVICE:
		return &gc_rule_cross_device_pointer_argument;
	case GC_ADDRESS_PAGEABLE:
		return !device->reads_pageable || gc_options.targets.count ? &gc_rule_host_pointer_argument : NULL;
	default:
		return NULL;
	}
}

static void say_why(struct gc_finding *finding, const struct gc_place *place, struct gc_slot slot,
		    const struct gc_device *device)
{
	if (place->verdict == GC_ADDRESS_OTHER_DEVICE)
		gc_say(finding, ", but the launch is on GPU %d, and %s", device->ordinal,
		       place->allocation->kind == GC_MEMORY_DEVICE ? "peer access is off" :
								     "that GPU was given no access");
	else if (place->verdict == GC_ADDRESS_UNMAPPED && place->block && !place->block->freed)
		gc_say(finding, ", to which cuMemSetAccess has given GPU %d no access", device->ordinal);
	else if (place->verdict == GC_ADDRESS_PAGEABLE)
		gc_say(finding, device->reads_pageable ? ", which this GPU can reach but the targets may not" :
							 ", which this GPU cannot reach");
	else if (place->verdict == GC_ADDRESS_LIVE)
		gc_say(finding, ", which is %" PRIu64 " B past the %u B alignment of its type",
		       place->address & slot.misalignment, slot.misalignment + 1);
}

GC_COLD static void report(struct gc_check *check, const struct gc_rule *rule, enum gc_severity ceiling,
			   const struct gc_cuda_launch *launch, struct gc_slot slot, const struct gc_place *place)
{
	struct gc_finding *finding =
		gc_find_at_most(check, rule, gc_min(ceiling, place->block ? gc_history_ceiling() : GC_ERROR));

	if (!finding)
		return;

	GC_AUTOFREE char *argument = gc_slot_phrase(launch->function->signature, launch->function->name, slot);
	gc_say(finding, "%s: %s is 0x%" PRIx64 ", ", gc_kernel_of(finding), argument, place->address);
	gc_say_place(finding, place);
	say_why(finding, place, slot, launch->context->device);
	if (ceiling == GC_NOTE)
		gc_say(finding, "; but it is also the end of the live block before");
	gc_datum(finding, "argument", slot.parameter);
	gc_datum(finding, "address", place->address);
	gc_submit(finding);
}

GC_INLINE bool is_accepted(uint64_t address, struct gc_slot slot, const struct gc_address_set *accepted)
{
	return gc_likely(!((uint16_t)address & slot.misalignment)) && gc_likely(gc_address_set_has(accepted, address));
}

/* Returns the rule that it breaks, or NULL. */
static const struct gc_rule *examine(struct gc_check *check, const struct gc_cuda_launch *launch, struct gc_slot slot,
				     struct gc_place *place)
{
	const struct gc_device *device = launch->context->device;
	const struct gc_rule *rule = rule_for(place, slot, device);

	if (rule && (place->verdict == GC_ADDRESS_LIVE || !gc_is_end_pointer(place->address)))
		return rule;
	/* Without the block's start beside it, it may as well be the start of the next block. */
	if (rule && place->block && !gc_ends_another_argument(launch, place->address))
		report(check, rule, GC_NOTE, launch, slot, place);
	if (place->verdict != GC_ADDRESS_LIVE || !place->allocation)
		return NULL;
	if (launch->stream)
		gc_check_launch_order(check, launch, slot, place);
	gc_note_use_at(place->allocation, place->address);
	gc_accept(place->allocation, place->address, device);
	return NULL;
}

GC_OUT_OF_LINE static void examine_all(struct gc_check *check, const struct gc_cuda_launch *launch)
{
	const struct gc_signature *signature = launch->function->signature;
	const struct gc_device *device = launch->context->device;
	const struct gc_rule *reported = NULL;

	for (size_t i = 0; i < signature->pointer_count; i++) {
		struct gc_slot slot = signature->slots[i];
		uint64_t address = gc_launch_word(launch, slot);

		if (!address || is_accepted(address, slot, device->accepted))
			continue;

		struct gc_place place = gc_place_of(address, device);
		const struct gc_rule *rule = examine(check, launch, slot, &place);
		/* A missing device guard makes every pointer wrong, and is one mistake. */
		if (rule && rule != reported)
			report(check, reported = rule, GC_ERROR, launch, slot, &place);
	}
}

bool gc_check_pointers(struct gc_check *check, const struct gc_cuda_launch *launch, uint64_t words[GC_HISTORY_WORDS])
{
	const struct gc_signature *signature = launch->function->signature;
	const struct gc_slot *slots = signature->slots;
	bool accepted = true;

	for (ptrdiff_t i = (ptrdiff_t)signature->kept_pointer_count; --i >= 0;) {
		gc_keep(i);
		if (gc_likely(is_accepted(words[i] = gc_launch_word(launch, slots[i]), slots[i], launch->accepted)))
			continue;
		if (!check)
			return false;
		accepted = false;
	}
	/* The rest are pointers that the history has no room for, or words that are only evidence. */
	for (size_t i = signature->kept_pointer_count; gc_unlikely(i < signature->slot_count); i++) {
		uint64_t word = gc_launch_word(launch, slots[i]);

		if (i < GC_HISTORY_WORDS)
			words[i] = word;
		accepted &= i >= signature->pointer_count || is_accepted(word, slots[i], launch->accepted);
	}
	if (check && !accepted)
		examine_all(check, launch);
	return accepted;
}
