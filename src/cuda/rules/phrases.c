#include "cuda/rules/phrases.h"

#include <inttypes.h>

#include "cuda/state/framework.h"

void gc_say_block(struct gc_finding *finding, const struct gc_block *shared)
{
	static const char *const nouns[] = {
		[GC_MEMORY_DEVICE] = "allocation",
		[GC_MEMORY_MANAGED] = "managed allocation",
		[GC_MEMORY_PINNED] = "pinned host allocation",
		[GC_MEMORY_REGISTERED] = "registered host range",
		[GC_MEMORY_STREAM_ORDERED] = "stream-ordered allocation",
		[GC_MEMORY_MAPPING] = "mapping",
		[GC_MEMORY_IMPORTED] = "imported allocation",
		[GC_MEMORY_GLOBAL] = "global variable",
		[GC_MEMORY_OPAQUE] = "allocation",
	};
	GC_AUTOFREE char *name = NULL;
	struct gc_block block = gc_block_snapshot(shared, &name);
	const char *noun = gc_is_part(&block) ? "pool block" : nouns[block.kind];
	const char *ended = block.kind == GC_MEMORY_MAPPING && !gc_is_part(&block) ? "unmapped" : "freed";

	if (block.allocated.by_framework)
		noun = gc_load(gc_framework)->block_noun;
	gc_say(finding, "a %" PRIu64 " B %s", block.whole.size, noun);
	if (name)
		gc_say(finding, " '%s'", name);
	if (block.device >= 0 && !gc_is_host_memory(&block))
		gc_say(finding, " of GPU %d", block.device);
	if (gc_is_freed(&block))
		gc_say(finding, " that was %s", ended);
	if (gc_is_freed(&block) && block.released.api)
		gc_say(finding, " by %s", gc_origin_api(&block.released));
	gc_datum(finding, "allocation_size", block.whole.size);
	gc_relate(finding, gc_is_freed(&block) ? block.released.stack : NULL, "the memory was %s here", ended);
	gc_relate(finding, block.allocated.stack, "the memory was allocated here");
}

void gc_say_place(struct gc_finding *finding, const struct gc_place *place)
{
	if (place->block) {
		if (place->address == place->block->whole.start)
			gc_say(finding, "at the start of ");
		else
			gc_say(finding, "%" PRIu64 " B into ", place->address - place->block->whole.start);
		gc_say_block(finding, place->block);
	} else if (place->verdict == GC_ADDRESS_PAGEABLE) {
		gc_say(finding, "in pageable host memory");
	} else if (place->verdict == GC_ADDRESS_UNMAPPED) {
		gc_say(finding, "in reserved addresses with nothing mapped");
	} else {
		gc_say(finding, place->verdict == GC_ADDRESS_LIVE ? "in memory that was allocated unseen" :
								    "in no known memory");
	}
}

void gc_say_argument(struct gc_finding *finding, const struct gc_function *kernel, struct gc_slot slot)
{
	GC_AUTOFREE char *argument = gc_slot_phrase(kernel->signature, kernel->name, slot);

	gc_say(finding, "%s", argument ? argument : "an argument");
	gc_datum(finding, "argument", slot.parameter);
}

void gc_say_access(struct gc_finding *finding, const struct gc_operation *operation, const struct gc_access *access)
{
	unsigned slot = gc_slot_number(access->manner);

	if (!operation->kernel)
		gc_say(finding, "%s", access->name);
	else if (slot == GC_UNKNOWN_SLOT)
		gc_say(finding, "an argument");
	else
		gc_say_argument(finding, operation->kernel, operation->kernel->signature->slots[slot]);
}
