#include "cuda/rules/ordering.h"

#include "base/demangle.h"
#include "base/lock.h"

GC_RULE(unordered_stream_access) = {
	.id = "unordered-stream-access",
	.severity = GC_WARNING,
	.summary = "memory is used or freed on a stream that is not ordered after its allocation or its last use",
	.explanation =
		"Stream-ordered memory exists from its allocation to its free only in the order of streams, which "
		"events, host waits and the legacy stream extend. Pinned memory is also reported when it is freed "
		"under another context's copy, for which the driver does not wait. A kernel on a non-blocking "
		"stream after an upload from pageable memory is a note. Where order may come from something unseen, "
		"nothing is reported.",
	.fix = "Record an event after the earlier operation and make the later one's stream wait for it.",
	.example = "kernel<<<1, 256, 0, a>>>(data); cudaFreeAsync(data, b); // b does not follow a\n"
		   "kernel<<<1, 256, 0, a>>>(data); cudaFreeAsync(data, a); // fixed",
};

void gc_record_use(struct gc_block *block, const struct gc_stream *stream, gc_stamp stamp,
		   const struct gc_function *kernel)
{
	/* An exchange would wait for the launch's writes to the GPU. A use lost in a race only means more order. */
	gc_stamp earlier = gc_load(block->last_use);
	gc_store(block->last_use, stamp);

	struct gc_clock *uses = gc_order_precedes(earlier, stream) ? NULL : gc_clock_at(&block->earlier_uses);
	if (uses)
		gc_stamp_raise(&uses->lanes[earlier % GC_LANES], earlier);
	gc_store(block->last_kernel, kernel);
	gc_store(block->last_kernel_serial, kernel ? kernel->object.entry.serial : 0);
}

GC_COLD static struct gc_finding *begin(struct gc_check *check, enum gc_severity ceiling)
{
	return gc_find_at_most(check, &gc_rule_unordered_stream_access, gc_min(ceiling, gc_history_ceiling()));
}

GC_COLD static void say_early_use(struct gc_finding *finding, const char *what, const struct gc_stream *stream,
				  const struct gc_block *block)
{
	gc_say(finding, "%s is in ", what);
	gc_say_block(finding, block);
	gc_say(finding, " but is used on ");
	gc_say_stream(finding, stream);
	if (block->kind == GC_MEMORY_STREAM_ORDERED) {
		gc_say(finding, " that is not ordered after the allocation");
		return;
	}
	gc_say(finding, " that is not ordered after an upload from pageable memory, which may not have arrived");
	gc_advise(finding, "Make the copy with cuMemcpyHtoDAsync on the kernel's stream.");
}

/* A captured operation runs at some later replay. */
static bool is_too_early(const struct gc_block *block, const struct gc_stream *stream)
{
	return !stream->capture && !gc_order_precedes(gc_load(block->ready), stream);
}

void gc_check_launch_order(struct gc_check *check, const struct gc_cuda_launch *launch, struct gc_slot slot,
			   const struct gc_place *place)
{
	struct gc_block *block = place->allocation;
	bool upload = block->kind != GC_MEMORY_STREAM_ORDERED;
	bool early = is_too_early(block, launch->stream) && (!upload || launch->stream->non_blocking);

	/* An upload is held against its first kernel only. */
	if (upload && block->ready && !(early && check->pass == GC_PASS_CACHED))
		gc_store(block->ready, 0);
	if (!early || gc_ends_another_argument(launch, place->address))
		return;

	struct gc_finding *finding = begin(check, upload ? GC_NOTE : GC_ERROR);
	if (!finding)
		return;

	GC_AUTOFREE char *argument = gc_slot_phrase(launch->function->signature, launch->function->name, slot);
	gc_say(finding, "%s: ", gc_kernel_of(finding));
	say_early_use(finding, argument, launch->stream, block);
	gc_datum(finding, "argument", slot.parameter);
	gc_submit(finding);
}

void gc_check_transfer_order(struct gc_check *check, const struct gc_stream *stream, const char *name,
			     const struct gc_block *block)
{
	if (gc_likely(block->kind != GC_MEMORY_STREAM_ORDERED) || !is_too_early(block, stream))
		return;

	struct gc_finding *finding = begin(check, GC_ERROR);
	if (!finding)
		return;
	say_early_use(finding, name, stream, block);
	gc_submit(finding);
}

/* Returns a block whose allocation the replay does not follow, pinned, or NULL. */
GC_COLD static struct gc_block *take_up_memory(struct gc_executable *executable, const struct gc_stream *stream)
{
	static uint64_t last_id;
	struct gc_block *early = NULL;
	GC_LOCKED(GC_LOCK_STATE);

	executable->use_id = ++last_id;
	for (const struct gc_step *step = executable->steps; step < executable->steps + executable->count; step++) {
		for (size_t i = 0; step->work && !step->disabled && i < step->work->count; i++) {
			struct gc_block *block = step->work->references[i].block;

			if (!step->work->references[i].certain || block->kind != GC_MEMORY_STREAM_ORDERED ||
			    block->freed)
				continue;
			block->replayed_by = executable;
			block->use_id = executable->use_id;
			executable->uses_ordered_memory = true;
			early = !early && is_too_early(block, stream) ? block : early;
		}
	}
	if (early)
		gc_block_pin(early);
	return early;
}

void gc_check_replay_order(struct gc_check *check, const struct gc_stream *stream, struct gc_executable *executable)
{
	if (gc_likely(executable->use_id) || executable->orders_unseen)
		return;

	struct gc_block *early = take_up_memory(executable, stream);
	struct gc_finding *finding = early ? begin(check, GC_ERROR) : NULL;

	if (finding) {
		say_early_use(finding, "a pointer in the graph", stream, early);
		gc_submit(finding);
	}
	gc_block_let_go(early, NULL);
}

static bool follows_replays(const struct gc_block *block, const struct gc_stream *stream)
{
	const struct gc_executable *executable = block->replayed_by;

	return !executable || executable->use_id != block->use_id ||
	       gc_order_precedes(gc_load(executable->last_replay), stream);
}

static bool follows_earlier_uses(const struct gc_block *block, const struct gc_stream *stream)
{
	const struct gc_clock *uses = gc_load(block->earlier_uses);

	for (size_t i = 0; uses && i < GC_LANES; i++)
		if (!gc_order_precedes(gc_load(uses->lanes[i]), stream))
			return false;
	return true;
}

void gc_check_free_order(struct gc_check *check, const struct gc_stream *stream, const struct gc_block *block)
{
	bool after_last = gc_order_precedes(gc_load(block->last_use), stream);
	bool after_earlier = follows_earlier_uses(block, stream);
	bool after_replays = follows_replays(block, stream);
	/* A synchronous free does wait for the allocation itself. */
	bool after_allocation =
		!stream || block->kind != GC_MEMORY_STREAM_ORDERED || gc_order_precedes(block->ready, stream);

	if (gc_likely(after_last && after_earlier && after_replays && after_allocation))
		return;

	struct gc_finding *finding = begin(check, GC_ERROR);
	if (!finding)
		return;

	GC_AUTOFREE char *kernel = NULL;
	gc_block_snapshot(block, NULL, &kernel);
	GC_AUTOFREE char *readable = gc_readable_name(kernel);
	gc_say_block(finding, block);
	if (stream) {
		gc_say(finding, " is freed on ");
		gc_say_stream(finding, stream);
		gc_say(finding, " that is not ordered after ");
	} else {
		gc_say(finding, " is released by %s, which does not wait for ", check->api);
		gc_advise(finding, "Synchronize the stream that uses the memory first.");
	}
	if (!after_last)
		gc_say(finding, "its last use, by %s", readable ? readable : "a copy or fill");
	else if (!after_replays)
		gc_say(finding, "its last use, by a graph");
	else
		gc_say(finding, after_earlier ? "its allocation" : "a use on another stream");
	gc_submit(finding);
}

bool gc_ends_another_argument(const struct gc_cuda_launch *launch, uint64_t address)
{
	const struct gc_signature *signature = launch->function->signature;
	const struct gc_block *before = gc_innermost(gc_allocation_peek(address - 1), address - 1);
	uint64_t base = before ? gc_peek(before->base) : 0;
	uint64_t size = before ? gc_peek(before->size) : 0;

	for (size_t i = 0; base + size == address && i < signature->pointer_count; i++)
		if (gc_launch_word(launch, signature->slots[i]) - base < size)
			return true;
	return false;
}
