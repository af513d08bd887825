#include "cuda/graphs/work.h"

#include <stdlib.h>

#include "base/lock.h"
#include "cuda/rules/ordering.h"

static struct gc_work *new_work(struct gc_call *call)
{
	struct gc_work *work = gc_zalloc(sizeof(*work));

	if (work)
		*work = (struct gc_work){ .shares = 1, .origin = gc_origin_of(call, true) };
	return work;
}

static void refer(struct gc_work *work, struct gc_reference reference, uint64_t graph_serial)
{
	/* Most words are no addresses at all, and need not wait for the lock. */
	struct gc_block *allocation =
		reference.certain ? gc_allocation_at(reference.address) : gc_allocation_peek(reference.address);

	reference.block = gc_innermost(allocation, reference.address);
	if (!reference.block)
		return;

	GC_LOCKED(GC_LOCK_STATE);
	if (reference.block->freed || !reference.block->entry.range.size || reference.block->kind == GC_MEMORY_OPAQUE ||
	    !gc_reserve(&work->references, work->count, sizeof(reference)))
		return;
	gc_block_pin(reference.block);
	reference.block->capture = graph_serial;
	work->references[work->count++] = reference;
}

static struct gc_reference reference_at(const struct gc_cuda_launch *launch, struct gc_slot slot)
{
	const struct gc_signature *signature = launch->function->signature;
	struct gc_reference reference = { .address = gc_launch_word(launch, slot), .slot = slot };

	for (size_t i = 0; i < signature->pointer_count; i++)
		reference.certain |= signature->slots[i].parameter == slot.parameter;
	return reference;
}

static bool is_device_updatable(const struct gc_cuda_launch *launch)
{
#if CUDA_VERSION >= 12040
	const CUlaunchAttributeValue *value =
		gc_launch_attribute(launch, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE);

	return value && value->deviceUpdatableKernelNode.deviceUpdatable;
#else
	return false;
#endif
}

struct gc_work *gc_work_of_launch(struct gc_call *call, const struct gc_cuda_launch *launch, uint64_t graph_serial)
{
	struct gc_work *work = launch->function ? new_work(call) : NULL;

	if (!work)
		return NULL;

	const struct gc_signature *signature = launch->function->signature;
	for (size_t i = 0; i < signature->count && launch->arguments_readable; i++) {
		const struct gc_parameter *parameter = &signature->parameters[i];

		for (size_t offset = 0; parameter->offset % 8 == 0 && offset + 8 <= parameter->size; offset += 8) {
			struct gc_reference reference =
				reference_at(launch, (struct gc_slot){ .parameter = i, .offset = offset });

			if (reference.address && !gc_ends_another_argument(launch, reference.address))
				refer(work, reference, graph_serial);
		}
	}

	GC_LOCKED(GC_LOCK_STATE);
	if (is_device_updatable(launch))
		gc_work_doubt(work);
	work->function = launch->function;
	gc_object_pin(&work->function->object);
	return work;
}

static void add_access(struct gc_call *call, struct gc_work *work, const struct gc_access *access,
		       uint64_t graph_serial)
{
	struct gc_activation frame;

	if (access->allocation)
		refer(work, (struct gc_reference){ .address = access->address, .name = access->name, .certain = true },
		      graph_serial);
	else if (access->side != GC_SIDE_NONE && gc_activation_holding(access->address, &frame))
		work->frame_use = (struct gc_frame_use){ access->address, frame, call->thread->base.id, access->name };
}

struct gc_work *gc_work_of_transfers(struct gc_call *call, const struct gc_transfer *transfers, size_t count,
				     uint64_t graph_serial)
{
	struct gc_work *work = new_work(call);

	for (size_t i = 0; work && i < count; i++) {
		add_access(call, work, &transfers[i].destination, graph_serial);
		add_access(call, work, &transfers[i].source, graph_serial);
	}
	return work;
}

struct gc_work *gc_work_share(struct gc_work *work)
{
	if (work)
		work->shares++;
	return work;
}

void gc_work_doubt(struct gc_work *work)
{
	for (size_t i = 0; work && i < work->count; i++)
		work->references[i].certain = false;
}

void gc_work_drop(struct gc_work *work)
{
	if (!work || --work->shares)
		return;
	for (size_t i = 0; i < work->count; i++)
		gc_block_unpin(work->references[i].block);
	if (work->function)
		gc_object_unpin(&work->function->object);
	free(work->references);
	free(work);
}
