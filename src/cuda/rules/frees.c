#include <inttypes.h>

#include "cuda/memory/allocations.h"
#include "cuda/rules/memory-rules.h"
#include "cuda/rules/phrases.h"
#include "preload/process.h"

GC_RULE(invalid_free) = {
	.id = "invalid-free",
	.severity = GC_ERROR,
	.summary = "memory is freed twice, from the middle, or with the wrong call",
	.explanation =
		"Such calls mostly sit in destructors, where their failure is ignored. Had the address been handed out "
		"again, a second free would have freed someone else's memory. What a graph allocates can be freed only "
		"after a "
		"replay, and once for each. Unregistering memory that is not "
		"registered is a note, and nothing is reported while the process exits.",
	.fix = "Free each allocation once, by the pointer that it came with and the call that matches its allocator.",
	.example = "cudaMallocHost(&data, size); cudaFree(data);     // the wrong call\n"
		   "cudaMallocHost(&data, size); cudaFreeHost(data); // fixed",
};

static const char *releasing_call(enum gc_memory_kind kind)
{
	static const char *const calls[] = {
		[GC_MEMORY_DEVICE] = "cuMemFree",
		[GC_MEMORY_MANAGED] = "cuMemFree",
		[GC_MEMORY_PINNED] = "cuMemFreeHost",
		[GC_MEMORY_REGISTERED] = "cuMemHostUnregister",
		[GC_MEMORY_STREAM_ORDERED] = "cuMemFreeAsync",
		[GC_MEMORY_MAPPING] = "cuMemUnmap",
		[GC_MEMORY_IMPORTED] = "the call that closes it",
		[GC_MEMORY_GLOBAL] = "unloading its module",
		[GC_MEMORY_OPAQUE] = "whatever allocated it",
	};

	return calls[kind];
}

static void say_why(struct gc_finding *finding, const struct gc_call *call, const struct gc_block *block,
		    uint64_t address)
{
	if (gc_is_freed(block)) {
		gc_say(finding, " already");
	} else if (address != block->whole.start) {
		gc_say(finding, ", not its start");
	} else if (gc_is_graph_allocation(block)) {
		gc_say(finding, ", which is a graph's: it exists only from a replay until it is freed, by the graph or "
				"the program");
		gc_advise(finding, "Free it only after the graph has been launched, or inside the graph.");
	} else if (call->api->async && block->kind == GC_MEMORY_STREAM_ORDERED) {
		gc_say(finding, ", but a capture can free only what a graph has allocated");
	} else {
		gc_say(finding, ", which is released by %s", releasing_call(block->kind));
	}
}

void gc_check_freed_address(struct gc_call *call, uint64_t address)
{
	struct gc_place place = gc_place_of(address, NULL);
	const struct gc_block *block = place.allocation;
	bool refused = call->check.pass == GC_PASS_REFUSED;
	bool unregistering = call->result == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED && refused;

	/* About memory that was never seen, only the driver's refusal is evidence, and not of what is wrong. */
	if (block ? block->kind == GC_MEMORY_OPAQUE && !(refused && gc_is_graph_allocation(block)) :
		    !refused || place.verdict == GC_ADDRESS_LIVE)
		return;
	if (!refused && !gc_is_freed(block) && (address == block->whole.start || gc_is_host_memory(block)))
		return;
	if (gc_process_exiting()) {
		call->check.explained = true;
		return;
	}

	struct gc_finding *finding = gc_find_at_most(&call->check, &gc_rule_invalid_free,
						     unregistering && !block ? GC_NOTE : gc_history_ceiling());
	if (!finding)
		return;
	place.block = place.allocation;
	gc_say(finding, "%s is given 0x%" PRIx64 ", ", call->check.api, address);
	gc_say_place(finding, &place);
	if (block)
		say_why(finding, call, block, address);
	gc_datum(finding, "address", address);
	gc_submit(finding);
}
