#include "cuda/graphs/work.h"

#include <stdlib.h>

#include "cuda/memory/index.h"
#include "cuda/memory/uses.h"
#include "cuda/memory/verdict.h"

struct gc_work *gc_work_new(struct gc_call *call, struct gc_function *function)
{
	struct gc_work *work = gc_zalloc(sizeof(*work));

	if (!work)
		return NULL;
	*work = (struct gc_work){ .shares = 1, .origin = gc_origin_of(call, true), .function = function };

	GC_LOCKED(GC_LOCK_STATE);
	if (function)
		gc_object_pin(&function->object);
	return work;
}

void gc_work_refer(struct gc_work *work, struct gc_reference reference)
{
	struct gc_access *access = &reference.access;
	bool is_live = access->block && !gc_is_freed(access->block);

	if (!is_live)
		access->block = NULL;
	if (is_live ? access->block->kind == GC_MEMORY_OPAQUE && !gc_is_part(access->block) :
		      access->verdict != GC_ADDRESS_UNMAPPED)
		return;
	if (!gc_reserve(&work->references, work->count, sizeof(reference)) ||
	    (is_live && !gc_block_pin_live(access->block, access->address)))
		return;
	if (is_live) {
		access->manner = gc_manner_on(access->block, access->manner);
		gc_store(access->block->is_new, false);
	}
	work->references[work->count++] = reference;
}

struct gc_work *gc_work_share(struct gc_work *work)
{
	if (work)
		work->shares++;
	return work;
}

void gc_work_doubt(struct gc_work *work)
{
	if (!work)
		return;
	work->peer = NULL;
	for (size_t i = 0; i < work->count; i++)
		work->references[i].access.manner = GC_UNTOUCHED;
}

void gc_work_unpin(struct gc_block *block)
{
	if (block && gc_is_part(block))
		gc_block_unpin(block);
	else if (block)
		gc_index_unpin(block);
}

void gc_work_drop(struct gc_work *work)
{
	if (!work || --work->shares)
		return;
	for (size_t i = 0; i < work->count; i++)
		gc_work_unpin(work->references[i].access.block);
	if (work->function)
		gc_object_unpin(&work->function->object);
	free(work->references);
	free(work);
}

bool gc_is_lost_to_graphs(const struct gc_block *block, uint64_t address)
{
	if (!block || !gc_is_freed(block) || gc_peek(block->kept_for_graph))
		return false;

	bool was_unmapped = gc_is_part(block) ? block->lost_with_mapping : block->kind == GC_MEMORY_MAPPING;
	const struct gc_block *now = was_unmapped ? gc_allocation_peek(address) : NULL;
	return !now || gc_is_freed(now) || (now->kind != GC_MEMORY_MAPPING && now->kind != GC_MEMORY_OPAQUE);
}
