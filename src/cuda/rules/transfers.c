#include <inttypes.h>

#include "cuda/memory/transfer.h"
#include "cuda/rules/memory-rules.h"
#include "cuda/rules/ordering.h"
#include "launch/common-rules.h"

GC_RULE(use_after_free) = {
	.id = "use-after-free",
	.severity = GC_ERROR,
	.summary = "a copy or fill touches memory that has been freed or unmapped",
	.explanation = "Memory also goes with its context, and a global variable with its module.",
	.fix = "Keep the memory alive until the copy has been enqueued.",
	.example = "cudaFree(data); cudaMemcpy(host, data, size, cudaMemcpyDefault); // freed\n"
		   "cudaMemcpy(host, data, size, cudaMemcpyDefault); cudaFree(data); // fixed",
};

GC_RULE(wrong_memory_kind) = {
	.id = "wrong-memory-kind",
	.severity = GC_ERROR,
	.summary = "a call is given a kind of memory that it does not take",
	.explanation =
		"Swapped arguments and a wrong direction are the usual causes. Device memory given as the host side "
		"of a copy is a warning, since today's drivers make the copy anyway.",
	.fix = "Check the order of the arguments and the direction; cuMemcpy and cudaMemcpyDefault work it out.",
	.example = "cuMemcpyHtoD((CUdeviceptr)host, (void *)data, size); // swapped\n"
		   "cuMemcpyHtoD(data, host, size);                      // fixed",
};

GC_RULE(overlapping_copy) = {
	.id = "overlapping-copy",
	.severity = GC_WARNING,
	.summary = "the source and destination of a copy overlap",
	.explanation =
		"The driver accepts it, but copies in parallel, so the result is undefined. A copy onto itself, and "
		"rows that interleave without touching, are fine.",
	.fix = "Copy through a temporary buffer.",
	.example = "cuMemcpyDtoD(data + 4, data, 500);                                 // overlaps\n"
		   "cuMemcpyDtoD(spare, data, 500); cuMemcpyDtoD(data + 4, spare, 500); // fixed",
};

/* From the first byte to the last, or UINT64_MAX if that overflows. */
static uint64_t extent_of(const struct gc_transfer *transfer, const struct gc_access *access)
{
	unsigned __int128 rows = (unsigned __int128)(transfer->height - 1) * access->pitch;
	unsigned __int128 slices = (unsigned __int128)(transfer->depth - 1) * access->slice_pitch;

	return (rows | slices | (rows + slices + transfer->width)) >> 64 ? UINT64_MAX :
									   (uint64_t)(rows + slices + transfer->width);
}

GC_COLD static void report_place(struct gc_check *check, const struct gc_rule *rule, enum gc_severity ceiling,
				 const struct gc_access *access, const struct gc_place *place, const char *ending)
{
	struct gc_finding *finding = gc_find_at_most(check, rule, gc_min(ceiling, gc_history_ceiling()));

	if (!finding)
		return;
	gc_say(finding, "%s is 0x%" PRIx64 ", ", access->name, access->address);
	gc_say_place(finding, place);
	gc_say(finding, "%s", ending);
	gc_datum(finding, "address", access->address);
	gc_submit(finding);
}

GC_COLD static void report_bounds(struct gc_check *check, const struct gc_access *access, const struct gc_block *block,
				  uint64_t extent, uint64_t room)
{
	struct gc_finding *finding = gc_find_at_most(check, &gc_rule_out_of_bounds, gc_history_ceiling());

	if (!finding)
		return;
	gc_say(finding, "%s needs %" PRIu64 " bytes but only %" PRIu64 " remain: it starts ", access->name, extent,
	       room);
	gc_say_place(finding, &(struct gc_place){ .address = access->address, .block = (struct gc_block *)block });
	if (extent >= (uint64_t)INT32_MIN && extent != UINT64_MAX)
		gc_say(finding, "; the size looks like the negative 32-bit number %" PRId64, (int64_t)extent);
	else
		gc_say(finding, " and ends %" PRIu64 " B too late", extent - room);
	gc_datum(finding, "size", extent);
	gc_datum(finding, "remaining", room);
	gc_submit(finding);
}

/* Whether the bytes beyond `*room` are in further mappings, by which `*room` then grows. */
GC_COLD static bool continues_in_mappings(uint64_t address, uint64_t extent, uint64_t *room)
{
	while (*room < extent) {
		struct gc_place next = gc_place_of(address + *room, NULL);

		if (next.verdict != GC_ADDRESS_LIVE)
			return false;
		if (!next.allocation)
			return true;
		*room = next.allocation->base + next.allocation->size - address;
	}
	return true;
}

static uint64_t room_for(const struct gc_access *access)
{
	return access->block->size - (access->address - access->block->base);
}

/* Compares sizes, because address + size can wrap. */
static bool fits(const struct gc_transfer *transfer, const struct gc_access *access)
{
	return extent_of(transfer, access) <= room_for(access);
}

static void check_bounds(struct gc_check *check, const struct gc_transfer *transfer, const struct gc_access *access)
{
	const struct gc_block *block = access->block;
	uint64_t room = room_for(access);
	uint64_t extent = extent_of(transfer, access);

	if (gc_likely(fits(transfer, access)) || block->kind == GC_MEMORY_OPAQUE)
		return;
	if (block->kind == GC_MEMORY_MAPPING && continues_in_mappings(access->address, extent, &room))
		return;
	/* Ordinary host memory lies beyond a registered range, so there it is for the driver to object. */
	if (gc_driver_knows(access->address) && (block->kind != GC_MEMORY_REGISTERED || check->pass == GC_PASS_REFUSED))
		report_bounds(check, access, block, extent, room);
}

static bool is_device_only(const struct gc_block *block)
{
	return block->kind == GC_MEMORY_DEVICE || block->kind == GC_MEMORY_GLOBAL;
}

GC_COLD static void check_missing(struct gc_check *check, const struct gc_transfer *transfer,
				  const struct gc_access *access, const struct gc_place *place)
{
	const struct gc_block *before = gc_allocation_at(access->address - 1);

	if (place->block)
		report_place(check, &gc_rule_use_after_free, GC_ERROR, access, place, "");
	else if (check->pass != GC_PASS_REFUSED)
		return;
	else if (before && !before->freed && place->verdict != GC_ADDRESS_PAGEABLE)
		report_bounds(check, access, before, extent_of(transfer, access), 0);
	else if (place->verdict != GC_ADDRESS_PAGEABLE && access->side == GC_SIDE_DEVICE)
		report_place(check, &gc_rule_out_of_bounds, GC_ERROR, access, place, "");
}

GC_INLINE void check_access(struct gc_check *check, const struct gc_stream *stream, const struct gc_transfer *transfer,
			    struct gc_access *access)
{
	/* Host memory is mostly unknown to the driver, and need not be asked about. */
	if (access->side == GC_SIDE_NONE || check->explained ||
	    (access->side != GC_SIDE_DEVICE && check->pass != GC_PASS_REFUSED && !gc_allocation_peek(access->address)))
		return;

	struct gc_place place = gc_place_of(access->address, NULL);
	/* A pool may clear or move the whole of its own memory. */
	if (gc_unlikely(place.block != place.allocation) && access->address == place.allocation->base &&
	    extent_of(transfer, access) == place.allocation->size)
		place = (struct gc_place){ GC_ADDRESS_LIVE, access->address, place.allocation, place.allocation };
	if (gc_unlikely(place.verdict != GC_ADDRESS_LIVE)) {
		bool reachable =
			check->pass != GC_PASS_REFUSED && (!stream || stream->object.context->device->reads_pageable);

		if (place.verdict == GC_ADDRESS_PAGEABLE && access->side == GC_SIDE_DEVICE && !reachable)
			report_place(check, &gc_rule_wrong_memory_kind, GC_ERROR, access, &place,
				     ", but the call takes device memory there");
		else
			check_missing(check, transfer, access, &place);
		return;
	}
	if (!place.allocation)
		return;
	access->allocation = place.allocation;
	access->block = place.block;
	gc_note_use_at(place.allocation, access->address);
	check_bounds(check, transfer, access);
	if (stream && check->pass != GC_PASS_REFUSED)
		gc_check_transfer_order(check, stream, access->name, place.allocation);
}

static bool is_on_wrong_side(const struct gc_access *access)
{
	return access->side == GC_SIDE_HOST && access->allocation && is_device_only(access->allocation);
}

static void check_host_side(struct gc_check *check, const struct gc_access *access)
{
	if (is_on_wrong_side(access) && !check->explained && gc_driver_knows(access->address))
		report_place(check, &gc_rule_wrong_memory_kind, GC_WARNING, access,
			     &(struct gc_place){ .address = access->address, .block = access->block },
			     ", but the call takes host memory there");
}

/* Whether two copies of a box meet when one is `shift` bytes further on. Each level is a count of strides. */
static bool meets(uint64_t shift, uint64_t width, const uint64_t (*levels)[2], size_t level_count)
{
	if (!level_count)
		return shift < width;

	uint64_t count = levels[0][0];
	uint64_t stride = levels[0][1];
	if (count == 1 || !stride)
		return meets(shift, width, levels + 1, level_count - 1);

	uint64_t steps = gc_min(shift / stride, count - 1);
	uint64_t rest = shift - steps * stride;
	return meets(rest, width, levels + 1, level_count - 1) ||
	       (steps + 1 < count && meets(stride - rest, width, levels + 1, level_count - 1));
}

static uint64_t shift_of(const struct gc_transfer *transfer)
{
	return gc_max(transfer->destination.address, transfer->source.address) -
	       gc_min(transfer->destination.address, transfer->source.address);
}

static bool may_overlap(const struct gc_transfer *transfer)
{
	return transfer->destination.allocation && transfer->destination.allocation == transfer->source.allocation &&
	       shift_of(transfer) < extent_of(transfer, &transfer->destination);
}

static void check_overlap(struct gc_check *check, const struct gc_transfer *transfer)
{
	const struct gc_access *to = &transfer->destination;
	const struct gc_access *from = &transfer->source;
	const uint64_t levels[][2] = { { transfer->depth, to->slice_pitch }, { transfer->height, to->pitch } };
	uint64_t shift = shift_of(transfer);
	bool same_layout = (transfer->height == 1 || to->pitch == from->pitch) &&
			   (transfer->depth == 1 || to->slice_pitch == from->slice_pitch);

	if (!shift || !same_layout || !meets(shift, transfer->width, levels, GC_COUNT(levels)))
		return;

	struct gc_finding *finding = gc_find(check, &gc_rule_overlapping_copy);
	if (!finding)
		return;
	gc_say(finding, "the copy spans %" PRIu64 " B but its source and destination are only %" PRIu64 " B apart, in ",
	       extent_of(transfer, to), shift);
	gc_say_block(finding, to->block);
	gc_datum(finding, "size", extent_of(transfer, to));
	gc_datum(finding, "distance", shift);
	gc_submit(finding);
}

void gc_check_transfer(struct gc_call *call, const struct gc_stream *stream, struct gc_transfer *transfer)
{
	struct gc_check *check = &call->check;

	if (!transfer->width || !transfer->height || !transfer->depth)
		return;
	check_access(check, stream, transfer, &transfer->destination);
	check_access(check, stream, transfer, &transfer->source);
	if (check->pass == GC_PASS_REFUSED)
		return;
	check_host_side(check, &transfer->destination);
	check_host_side(check, &transfer->source);
	if (may_overlap(transfer) && !check->explained)
		check_overlap(check, transfer);
}

/* Finds the allocation, and fails where only the driver or a pool's blocks could settle the matter. */
GC_INLINE bool access_passes(const struct gc_transfer *transfer, struct gc_access *access)
{
	struct gc_block *block = access->side == GC_SIDE_NONE ? NULL : gc_allocation_peek(access->address);

	access->allocation = access->block = block;
	if (!block)
		return access->side != GC_SIDE_DEVICE;
	gc_note_use_at(block, access->address);
	return !block->freed && !block->divided && fits(transfer, access) && !is_on_wrong_side(access);
}

bool gc_transfer_passes(struct gc_transfer *transfer)
{
	return access_passes(transfer, &transfer->destination) && access_passes(transfer, &transfer->source) &&
	       !may_overlap(transfer);
}

void gc_check_refused_export(struct gc_call *call, uint64_t address)
{
	struct gc_place place = gc_place_of(address, NULL);
	const struct gc_access access = { .name = "dptr", .address = address };

	if (place.verdict == GC_ADDRESS_FREED)
		report_place(&call->check, &gc_rule_use_after_free, GC_ERROR, &access, &place, "");
	else if (place.verdict == GC_ADDRESS_PAGEABLE ||
		 (place.allocation && !is_device_only(place.allocation) && place.allocation->kind != GC_MEMORY_OPAQUE))
		report_place(&call->check, &gc_rule_wrong_memory_kind, GC_ERROR, &access, &place,
			     ", but only memory from cuMemAlloc has IPC handles");
}
