#include "cuda/launch.h"

#include <string.h>

#include "cuda/graphs/capture.h"
#include "cuda/rules/failure.h"
#include "cuda/rules/handles.h"
#include "cuda/rules/launch-rules.h"
#include "cuda/rules/ordering.h"

const CUlaunchAttributeValue *gc_launch_attribute(const struct gc_cuda_launch *launch, CUlaunchAttributeID id)
{
	/* From the end, as a later one overrides an earlier one. */
	for (unsigned i = launch->attribute_count; i-- > 0;)
		if (launch->attributes[i].id == id)
			return &launch->attributes[i].value;
	return NULL;
}

struct gc_subject gc_launch_subject(const struct gc_launch *shape, const struct gc_context *context)
{
	return (struct gc_subject){
		.device = context ? context->device->ordinal : -1,
		.extents = { { "grid", shape->grid }, { "block", shape->block } },
	};
}

static void describe(const struct gc_check *check, struct gc_subject *subject)
{
	const struct gc_cuda_launch *launch = GC_CONTAINER(check, struct gc_call, check)->subject;
	const struct gc_object *object = launch->handle ? gc_object_at((uintptr_t)launch->handle) : NULL;

	*subject = gc_launch_subject(&launch->shape, launch->context);
	if (object && gc_is_function(object->entry.kind))
		subject->kernel = ((const struct gc_function *)object)->name;
}

const struct gc_cuda_launch *gc_launch_of(const struct gc_call *call)
{
	return call->check.describe == describe ? call->subject : NULL;
}

static void set_resolved(struct gc_cuda_launch *launch, struct gc_function *function,
			 const struct gc_kernel_facts *facts)
{
	const struct gc_context *context = launch->context;

	launch->function = function;
	launch->facts = facts;
	launch->shape.kernel = &facts->limits;
	launch->shape.device = context ? &context->device->limits : &gc_limits_of_every_gpu;
	launch->root = context ? context->root : NULL;
	launch->accepted = context ? context->device->accepted : NULL;
}

/* NULL unless it is known, alive and ready enough. */
GC_INLINE struct gc_function *cached_function(const void *handle, const struct gc_context *root, unsigned ordinal,
					      enum gc_readiness needed)
{
	struct gc_function *function = (struct gc_function *)gc_object_peek((uintptr_t)handle);

	if (gc_likely(function) && function->object.entry.live_kind != GC_KIND_CUfunction)
		function = function->object.entry.live_kind == GC_KIND_CUkernel ?
				   gc_kernel_cached_instance(function, root, ordinal) :
				   NULL;
	if (gc_unlikely(!function || function->object.entry.live_kind != GC_KIND_CUfunction ||
			gc_load(function->readiness) < needed))
		return NULL;
	return function;
}

static bool resolve_from_cache(const struct gc_call *call, struct gc_cuda_launch *launch)
{
	struct gc_object *stream = gc_object_peek(gc_stream_key(call, launch->stream_handle));
	struct gc_context *context =
		stream && stream->entry.live_kind == GC_KIND_CUstream && !launch->is_node ? stream->context : NULL;
	struct gc_function *function =
		context ? cached_function(launch->handle, context->root, context->device->ordinal, GC_DESCRIBED) : NULL;

	if (!function)
		return false;
	launch->stream = (struct gc_stream *)stream;
	launch->context = context;
	set_resolved(launch, function, &function->facts);
	return true;
}

static bool signals_event(const struct gc_cuda_launch *launch)
{
	const CUlaunchAttributeValue *programmatic =
		gc_launch_attribute(launch, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT);
	bool signals = programmatic && programmatic->programmaticEvent.event;

#if CUDA_VERSION >= 12030
	const CUlaunchAttributeValue *completion =
		gc_launch_attribute(launch, CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT);
	signals |= completion && completion->launchCompletionEvent.event;
#endif
	return signals;
}

/* A cooperative launch may need the driver's word on occupancy, and an event has to be recorded. */
GC_INLINE bool attributes_pass(struct gc_cuda_launch *launch, struct gc_stream *stream)
{
	struct gc_check check = { .pass = GC_PASS_CACHED };

	if (gc_is_cooperative(launch) || signals_event(launch))
		return false;
	launch->stream = stream;
	launch->context = stream->object.context;
	launch->facts = &launch->function->facts;
	gc_check_features(&check, launch);
	gc_check_cluster(&check, launch);
	return !check.suspect;
}

GC_INLINE bool arguments_pass(struct gc_cuda_launch *launch, bool elaborate)
{
	return elaborate && launch->extra ? gc_accept_packed(launch) :
					    launch->parameters && gc_check_argument_array(NULL, launch);
}

GC_INLINE bool accept(const struct gc_call *call, struct gc_cuda_launch *launch, bool elaborate)
{
	struct gc_thread *thread = call->thread;
	struct gc_stream *stream = gc_ordinary_stream(call, launch->stream_handle);

	if (gc_unlikely(!stream))
		return false;
	launch->root = gc_peek(stream->root);
	launch->accepted = gc_peek(stream->accepted);
	if (!(launch->function = cached_function(launch->handle, launch->root, gc_peek(stream->ordinal), GC_ORDINARY)))
		return false;
	/* Constants, which an ordinary stream's device has. The kernel's limit on shared memory is within the device's.
	 */
	launch->shape.device = &gc_limits_of_every_gpu;
	launch->shape.kernel = &launch->function->facts.limits;
	if (gc_unlikely(!gc_check_grid(NULL, &launch->shape) || !gc_check_block(NULL, &launch->shape) ||
			!gc_check_shared_memory(NULL, &launch->shape, NULL) || !gc_check_ownership(NULL, launch)))
		return false;
	if (elaborate && launch->attribute_count && !attributes_pass(launch, stream))
		return false;

	struct gc_past_launch *past = gc_history_next(thread);
	gc_keep(past);
	/* Now, to free the registers. If the arguments need a closer look, the stream has merely skipped a position. */
	gc_history_describe(past, &launch->function->object, stream, gc_order_count(&stream->order));
	if (gc_likely(launch->function->signature->count) &&
	    gc_unlikely(!arguments_pass(launch, elaborate) || !gc_check_pointers(NULL, launch, past->words)))
		return false;
	gc_count(thread->base.counters.launches);
	gc_history_commit(thread);
	return true;
}

bool gc_accept_launch(const struct gc_call *call, struct gc_cuda_launch *launch)
{
	return gc_likely(!gc_is_elaborate(launch)) && accept(call, launch, false);
}

GC_HOT GC_OUT_OF_LINE bool gc_accept_elaborate_launch(const struct gc_call *call, struct gc_cuda_launch *launch)
{
	return accept(call, launch, true);
}

static struct gc_context *place_of(struct gc_call *call, struct gc_cuda_launch *launch,
				   const struct gc_function *function)
{
	launch->stream = NULL;
	if (call->check.explained)
		return NULL;
	if (launch->is_node && function && function->object.context)
		return function->object.context;
	if (launch->is_node)
		return launch->node_context ? gc_context_get(launch->node_context) : gc_context_ask(call->thread);
	if (gc_usable(call, GC_KIND_CUstream, launch->stream_handle, "hStream"))
		launch->stream = gc_stream_ask(call, launch->stream_handle);
	return launch->stream ? launch->stream->object.context : NULL;
}

/* `facts` is private to this call, so that another thread's older answers cannot replace ours in mid-check. */
static void resolve_from_driver(struct gc_call *call, struct gc_cuda_launch *launch, bool thorough,
				struct gc_kernel_facts *facts)
{
	struct gc_function *function = NULL;

	launch->context = NULL;
	/* The function first, so that a finding about the stream can name it. */
	if (gc_usable(call, GC_KIND_CUfunction, launch->handle, "f"))
		function = gc_function_get(launch->handle);
	if (function && thorough && !function->object.created.api)
		function = gc_function_ask(launch->handle);
	launch->context = place_of(call, launch, function);
	if (function && launch->context && function->object.entry.kind == GC_KIND_CUkernel)
		function = gc_kernel_ask_instance(function, launch->context);
	if (function && launch->context && gc_facts_ask(function, launch->context, thorough, facts))
		set_resolved(launch, function, facts);
	else
		set_resolved(launch, NULL, &gc_no_facts);
}

static bool has_cluster(const struct gc_kernel_facts *facts)
{
	return facts->needs_cluster || facts->cluster[0] || facts->grid_counts_clusters;
}

/* These read the program's memory, or only matter for a launch that can run. */
static void check_contents(struct gc_call *call, struct gc_cuda_launch *launch)
{
	struct gc_check *check = &call->check;

	gc_check_arguments(check, launch);
	if (check->pass == GC_PASS_REFUSED)
		return;
	if (launch->arguments_readable)
		launch->all_accepted = gc_check_pointers(check, launch, gc_history_next(call->thread)->words);
	if (gc_options.targets.count)
		gc_check_targets(check, launch);
	if (!gc_load(launch->function->signature->launched))
		gc_check_matrix(check, launch);
}

static void run_rules(struct gc_call *call, struct gc_cuda_launch *launch)
{
	struct gc_check *check = &call->check;

	launch->arguments_readable = launch->all_accepted = false;
	gc_check_grid(check, &launch->shape);
	if (!launch->facts->grid_counts_clusters && !launch->block_unknown)
		gc_check_block(check, &launch->shape);
	gc_check_shared_memory(check, &launch->shape, gc_explain_shared_limit);
	if (!launch->function) {
		gc_check_launch_context(call, launch);
		return;
	}
	gc_check_ownership(check, launch);
	if (launch->attribute_count || launch->cooperative || has_cluster(launch->facts)) {
		gc_check_features(check, launch);
		gc_check_cluster(check, launch);
		gc_check_cooperative(check, launch);
	}
	if (!check->explained && !check->suspect)
		check_contents(call, launch);
}

GC_COLD static void check_with_driver(struct gc_call *call, struct gc_cuda_launch *launch, enum gc_pass pass,
				      bool thorough)
{
	struct gc_kernel_facts facts;

	call->check.pass = pass;
	call->check.suspect = false;
	resolve_from_driver(call, launch, thorough, &facts);
	if (!call->check.explained) {
		/* A first sight reads only what is quick, which is enough to accept but not to accuse. */
		if (!thorough)
			call->check.pass = GC_PASS_CACHED;
		run_rules(call, launch);
	}
	set_resolved(launch, launch->function, launch->function ? &launch->function->facts : &gc_no_facts);
}

static void make_subject(struct gc_call *call, const struct gc_cuda_launch *launch)
{
	call->check.describe = describe;
	call->subject = launch;
}

void gc_check_launch(struct gc_call *call, struct gc_cuda_launch *launch)
{
	make_subject(call, launch);
	if (resolve_from_cache(call, launch)) {
		call->check.pass = GC_PASS_CACHED;
		run_rules(call, launch);
	} else {
		check_with_driver(call, launch, GC_PASS_CONFIRMED, false);
	}
	if (call->check.suspect)
		check_with_driver(call, launch, GC_PASS_CONFIRMED, true);
	call->check.pass = GC_PASS_CONFIRMED;
	if (launch->context)
		gc_device_mark_used(launch->context->device);
}

void gc_check_refused_launch(struct gc_call *call, struct gc_cuda_launch *launch)
{
	if (call->check.explained || !gc_is_refusal(call->result))
		return;
	make_subject(call, launch);
	check_with_driver(call, launch, GC_PASS_REFUSED, true);

	const struct gc_function *kernel = gc_object_find(GC_KIND_CUkernel, launch->handle);
	if (kernel && launch->context)
		gc_check_missing_code(call, &kernel->object, kernel->name, launch->context->device);
	make_subject(call, launch);
	gc_check_failure(call);
}

GC_COLD static void wait_for(struct gc_call *call, struct gc_stream *stream)
{
	/* Relaxed, so that the wait is no business of another thread's capture. */
	CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

	if (gc_capture_status(stream) != CU_STREAM_CAPTURE_STATUS_NONE)
		return;
	GC_DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);

	CUresult result = GC_DRIVER(cuStreamSynchronize)(gc_stream_handle(stream));
	GC_DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
	/* The program did not wait, so the order of streams learns nothing from this. */
	if (gc_is_fault(result))
		gc_report_fault(call, result, true);
}

void gc_record_running(struct gc_call *call, const struct gc_object *launched, struct gc_stream *stream)
{
	struct gc_past_launch *past = gc_history_next(call->thread);

	gc_stream_ran(stream);
	if (launched) {
		past->stack = gc_options.full_origins ? gc_stack_here() : NULL;
		gc_history_describe(past, launched, stream, gc_peek(stream->order.enqueued));
		gc_history_commit(call->thread);
	}
	if (gc_unlikely(call->thread->captures))
		gc_check_escape(call, stream);
	if (gc_unlikely(gc_options.sync))
		wait_for(call, stream);
}

static void record_function(const struct gc_cuda_launch *launch)
{
	struct gc_function *function = launch->function;
	struct gc_signature *signature = function->signature;
	uint8_t described = GC_DESCRIBED;

	if (!function->object.context && gc_load(function->ran_in) != launch->context->root)
		gc_store(function->ran_in, launch->context->root);
	if (!gc_load(signature->launched))
		gc_store(signature->launched, true);
	if (gc_load(function->readiness) == described && signature->known && !has_cluster(&function->facts) &&
	    !gc_options.targets.count)
		__atomic_compare_exchange_n(&function->readiness, &described, GC_ORDINARY, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED);
}

static bool is_ordered(const struct gc_block *block)
{
	return block && block->kind == GC_MEMORY_STREAM_ORDERED && !block->freed;
}

static void record_uses(const struct gc_cuda_launch *launch)
{
	const struct gc_signature *signature = launch->function->signature;
	uint64_t previous_end = 0;
	gc_stamp stamp = 0;

	for (size_t i = 0; !launch->all_accepted && i < signature->pointer_count; i++) {
		uint64_t address = gc_launch_word(launch, signature->slots[i]);
		struct gc_block *block = gc_allocation_peek(address);
		/* Neighbours mostly come in order, which saves the search. */
		bool follows = address == previous_end;

		previous_end = block && !block->divided ? block->base + block->size : 0;
		if (!is_ordered(block) ||
		    (address == block->base && (follows || gc_ends_another_argument(launch, address))))
			continue;
		stamp = stamp ? stamp : gc_order_stamp(launch->stream);
		gc_record_use(block, launch->stream, stamp, launch->function);
	}
}

void gc_record_launch(struct gc_call *call, const struct gc_cuda_launch *launch)
{
	if (launch->function)
		record_function(launch);
	if (!launch->stream)
		return;
	if (launch->stream->capture) {
		gc_capture_launch(call, launch);
		return;
	}
	gc_order_enqueue(launch->stream);
	if (launch->function && launch->arguments_readable)
		record_uses(launch);
	else
		memset(gc_history_next(call->thread)->words, 0xff, GC_HISTORY_WORDS * sizeof(uint64_t));
	/* It fires before the kernel ends, but a kernel that waits for it then waits for the rest by itself. */
	if (signals_event(launch))
		gc_order_signal_unseen(launch->stream);
	make_subject(call, launch);
	gc_record_running(call, launch->function ? &launch->function->object : NULL, launch->stream);
}
