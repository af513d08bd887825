#include <inttypes.h>

#include "base/lock.h"
#include "cuda/graphs/executable.h"
#include "cuda/rules/handles.h"
#include "cuda/rules/launch-rules.h"

GC_RULE(graph_freed_memory) = {
	.id = "graph-freed-memory",
	.severity = GC_WARNING,
	.summary = "a graph is replayed over memory that has been freed since it was recorded",
	.explanation =
		"A graph holds addresses, not allocations, so the replay reads and writes whatever is there now. That "
		"includes a copy from a stack frame that has returned. A mapping replaced at the same address is "
		"fine, as is memory that the graph allocates itself. A word that is not known to be a pointer is a "
		"note.",
	.fix = "Keep everything that a graph uses alive for as long as the graph, or update the graph with the new "
	       "addresses.",
	.example = "cudaFree(data); cudaGraphLaunch(graph, stream); // the graph uses data\n"
		   "cudaGraphLaunch(graph, stream); cudaFree(data); // fixed",
};

/* The worst thing found in a graph. Its work has a share. */
struct loss {
	enum { NO_LOSS, LOST_WORD, LOST_FRAME, LOST_POINTER, LOST_FUNCTION } kind;
	struct gc_work *work;
	const struct gc_reference *reference;
	bool needs_another_look; /* what is fine now may stop being so without anything being freed */
};

bool gc_reference_is_lost(const struct gc_reference *reference)
{
	const struct gc_block *block = reference->block;

	if (!block->freed || block->kept_for_graph)
		return false;

	struct gc_block *now = block->kind == GC_MEMORY_MAPPING || block->lost_with_mapping ?
				       gc_allocation_peek(reference->address) :
				       NULL;
	if (!now || now->freed || (now->kind != GC_MEMORY_MAPPING && now->kind != GC_MEMORY_OPAQUE))
		return true;
	/* So that unmapping this one, too, makes graphs look again. */
	now->capture = block->capture;
	return false;
}

static void consider(struct loss *worst, int kind, struct gc_work *work, const struct gc_reference *reference)
{
	if (kind > (int)worst->kind)
		*worst = (struct loss){ kind, work, reference, worst->needs_another_look };
}

static void examine(struct loss *worst, struct gc_work *work, pid_t thread)
{
	const struct gc_frame_use *use = &work->frame_use;

	if (work->function && work->function->object.destroyed.api)
		consider(worst, LOST_FUNCTION, work, NULL);
	for (size_t i = 0; i < work->count; i++)
		if (gc_reference_is_lost(&work->references[i]))
			consider(worst, work->references[i].certain ? LOST_POINTER : LOST_WORD, work,
				 &work->references[i]);
	worst->needs_another_look |= use->address != 0;
	if (use->address && use->thread == thread && !gc_activation_is_live(&use->frame))
		consider(worst, LOST_FRAME, work, NULL);
}

GC_COLD static struct loss find_loss(struct gc_executable *executable, pid_t thread)
{
	struct loss worst = { .kind = NO_LOSS };
	GC_LOCKED(GC_LOCK_STATE);

	for (size_t i = 0; i < executable->count; i++)
		if (executable->steps[i].work && !executable->steps[i].disabled)
			examine(&worst, executable->steps[i].work, thread);
	/* A note is given once; a warning is counted at every replay. */
	if (worst.kind <= LOST_WORD && !worst.needs_another_look)
		executable->clean_at = gc_graph_losses + 1;
	gc_work_share(worst.work);
	return worst;
}

static void say_reference(struct gc_finding *finding, const struct gc_work *work, const struct gc_reference *reference)
{
	GC_AUTOFREE char *argument =
		work->function ? gc_slot_phrase(work->function->signature, work->function->name, reference->slot) :
				 NULL;
	const struct gc_block *now = gc_innermost(gc_allocation_at(reference->address), reference->address);

	if (work->function) {
		gc_say(finding, "%s in the graph: %s", gc_kernel_of(finding), argument);
		gc_datum(finding, "argument", reference->slot.parameter);
	} else {
		gc_say(finding, "a copy or fill in the graph: %s", reference->name);
	}
	gc_say(finding, " is 0x%" PRIx64 ", ", reference->address);
	gc_say_place(finding, &(struct gc_place){ .address = reference->address, .block = reference->block });
	gc_say(finding, " after the node was recorded%s",
	       now && !now->freed ? "; the address now belongs to another allocation" : "");
	gc_datum(finding, "address", reference->address);
}

GC_COLD static void report(struct gc_call *call, const struct loss *loss)
{
	const struct gc_work *work = loss->work;
	struct gc_kernel_subject subject = { work->function ? work->function->name : NULL, NULL };

	gc_set_kernel_subject(call, &subject);
	if (loss->kind == LOST_FUNCTION) {
		gc_report_dead(&call->check, &work->function->object, "the graph launches");
		return;
	}

	struct gc_finding *finding = gc_find_at_most(&call->check, &gc_rule_graph_freed_memory,
						     loss->kind == LOST_WORD ? GC_NOTE : gc_history_ceiling());
	if (!finding)
		return;
	if (loss->reference) {
		say_reference(finding, work, loss->reference);
	} else {
		gc_say(finding, "a copy in the graph: %s is in a stack frame that has returned", work->frame_use.name);
		gc_advise(finding, "Copy from pinned memory that lives as long as the graph.");
	}
	gc_relate(finding, work->origin.stack, "the node was recorded here");
	gc_submit(finding);
}

void gc_check_replay(struct gc_call *call, struct gc_executable *executable)
{
	if (gc_likely(gc_executable_is_clean(executable)))
		return;

	struct loss loss = find_loss(executable, call->thread->base.id);
	if (loss.kind == NO_LOSS)
		return;
	report(call, &loss);
	call->check.describe = NULL;

	GC_LOCKED(GC_LOCK_STATE);
	gc_work_drop(loss.work);
}
