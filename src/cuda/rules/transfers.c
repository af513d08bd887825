#include <inttypes.h>

#include "cuda/rules/memory-rules.h"
#include "cuda/rules/phrases.h"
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

GC_RULE(invalid_pitch) = {
	.id = "invalid-pitch",
	.severity = GC_ERROR,
	.summary = "the rows or slices of a copy or fill are closer together than they are long",
	.explanation =
		"A pitch counts bytes and has to hold a whole row, with any offset into it. A slice's height has to "
		"hold all the rows. The driver says only INVALID_VALUE, and gpucheck looks after it has refused.",
	.fix = "Give the pitch in bytes, not in elements; cuMemAllocPitch returns it that way.",
	.example = "cuMemsetD2D32(data, columns, 0, columns, rows);                 // a pitch in elements\n"
		   "cuMemsetD2D32(data, columns * sizeof(float), 0, columns, rows); // fixed",
};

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
		*room = gc_range_end(next.allocation->whole) - address;
	}
	return true;
}

/* Only GUARD pads blocks, and it keeps streams off the quick path, where `check` is NULL. */
static uint64_t room_for(const struct gc_check *check, const struct gc_access *access)
{
	uint64_t end = gc_range_end(access->block->range);

	if (check)
		end = gc_max(gc_min(end, gc_range_end(access->block->whole)), access->address);
	return end - access->address;
}

GC_COLD static void examine_bounds(struct gc_check *check, const struct gc_access *access, uint64_t extent)
{
	const struct gc_block *block = access->block;
	uint64_t room = room_for(check, access);

	if (!gc_is_part(block) &&
	    (block->kind == GC_MEMORY_OPAQUE ||
	     (block->kind == GC_MEMORY_MAPPING && continues_in_mappings(access->address, extent, &room))))
		return;
	/* Ordinary host memory lies beyond a registered range, so there it is for the driver to object. */
	if (gc_driver_knows(access->address) &&
	    (block->kind != GC_MEMORY_REGISTERED || gc_is_part(block) || check->pass == GC_PASS_REFUSED))
		report_bounds(check, access, block, extent, room);
}

bool gc_check_bounds(struct gc_check *check, const struct gc_transfer *transfer, const struct gc_operation *operation,
		     size_t end)
{
	const struct gc_access *access = &operation->accesses[end];
	/* Compares sizes, because address + size can wrap. */
	bool fits = !access->block || access->verdict != GC_ADDRESS_LIVE ||
		    gc_extent_of(transfer, end) <= room_for(check, access);

	if (check && !fits)
		examine_bounds(check, access, gc_extent_of(transfer, end));
	return fits;
}

GC_COLD static void examine_absence(struct gc_check *check, const struct gc_transfer *transfer,
				    const struct gc_operation *operation, size_t end)
{
	const struct gc_access *access = &operation->accesses[end];
	struct gc_place place = gc_place_from(access);
	const struct gc_block *before = gc_allocation_at(access->address - 1);
	bool is_refused = check->pass == GC_PASS_REFUSED;
	bool is_pageable = access->verdict == GC_ADDRESS_PAGEABLE;
	bool takes_device = transfer->ends[end].side == GC_SIDE_DEVICE;

	if (is_pageable && takes_device &&
	    (is_refused || (operation->stream && !operation->stream->object.context->device->reads_pageable)))
		report_place(check, &gc_rule_wrong_memory_kind, GC_ERROR, access, &place,
			     ", but the call takes device memory there");
	else if (access->block)
		report_place(check, &gc_rule_use_after_free, GC_ERROR, access, &place, "");
	else if (is_refused && !is_pageable && before && !gc_is_freed(before))
		report_bounds(check, access, before, gc_extent_of(transfer, end), 0);
	else if (is_refused && !is_pageable && takes_device)
		report_place(check, &gc_rule_out_of_bounds, GC_ERROR, access, &place, "");
}

bool gc_check_presence(struct gc_check *check, const struct gc_transfer *transfer, const struct gc_operation *operation,
		       size_t end)
{
	bool is_there = operation->accesses[end].verdict == GC_ADDRESS_LIVE;

	if (check && !is_there)
		examine_absence(check, transfer, operation, end);
	return is_there;
}

static bool is_device_only(const struct gc_block *block)
{
	return block->kind == GC_MEMORY_DEVICE || block->kind == GC_MEMORY_GLOBAL;
}

bool gc_check_host_side(struct gc_check *check, const struct gc_transfer *transfer,
			const struct gc_operation *operation, size_t end)
{
	const struct gc_access *access = &operation->accesses[end];
	bool is_on_wrong_side =
		transfer->ends[end].side == GC_SIDE_HOST && access->block && is_device_only(access->block);

	if (check && is_on_wrong_side && !check->explained && gc_driver_knows(access->address))
		report_place(check, &gc_rule_wrong_memory_kind, GC_WARNING, access,
			     &(struct gc_place){ .address = access->address, .block = access->block },
			     ", but the call takes host memory there");
	return !is_on_wrong_side;
}

void gc_check_refused_pitch(struct gc_check *check, const struct gc_transfer *transfer, size_t end)
{
	const struct gc_transfer_end *place = &transfer->ends[end];
	uint64_t row = gc_saturating_add(place->column, transfer->width);
	bool rows_overlap = (transfer->height > 1 || transfer->depth > 1) && place->pitch < row;
	bool slices_overlap =
		transfer->depth > 1 && place->pitch && place->slice_pitch / place->pitch < transfer->height;
	struct gc_finding *finding =
		place->side != GC_SIDE_NONE && (rows_overlap || slices_overlap) && !check->explained ?
			gc_find(check, &gc_rule_invalid_pitch) :
			NULL;

	if (!finding)
		return;
	if (rows_overlap) {
		gc_say(finding, "%s has a pitch of %" PRIu64 " B but each row takes %" PRIu64 " B", place->name,
		       place->pitch, row);
		if (place->column)
			gc_say(finding, ", with its offset of %" PRIu64 " B", place->column);
	} else {
		gc_say(finding, "%s has slices of %" PRIu64 " rows but the copy takes %" PRIu64 " from each",
		       place->name, place->slice_pitch / place->pitch, transfer->height);
		gc_advise(finding, "Set srcHeight and dstHeight to the number of rows in a slice of each side.");
	}
	gc_datum(finding, "pitch", place->pitch);
	gc_datum(finding, "width", transfer->width);
	gc_submit(finding);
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
	return gc_max(transfer->ends[GC_DESTINATION].address, transfer->ends[GC_SOURCE].address) -
	       gc_min(transfer->ends[GC_DESTINATION].address, transfer->ends[GC_SOURCE].address);
}

GC_COLD static void examine_overlap(struct gc_check *check, const struct gc_transfer *transfer,
				    const struct gc_block *block)
{
	const struct gc_transfer_end *to = &transfer->ends[GC_DESTINATION];
	const struct gc_transfer_end *from = &transfer->ends[GC_SOURCE];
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
	       gc_extent_of(transfer, GC_DESTINATION), shift);
	gc_say_block(finding, block);
	gc_datum(finding, "size", gc_extent_of(transfer, GC_DESTINATION));
	gc_datum(finding, "distance", shift);
	gc_submit(finding);
}

bool gc_check_overlap(struct gc_check *check, const struct gc_transfer *transfer, const struct gc_operation *operation)
{
	const struct gc_block *block = operation->accesses[GC_DESTINATION].block;
	bool may_overlap = block && block == operation->accesses[GC_SOURCE].block &&
			   shift_of(transfer) < gc_extent_of(transfer, GC_DESTINATION);

	if (check && may_overlap && !check->explained)
		examine_overlap(check, transfer, block);
	return !may_overlap;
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
