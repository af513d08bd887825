#include "cuda/launch.h"

#include "cuda/rules/handles.h"
#include "cuda/rules/launch-rules.h"
#include "report/options.h"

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
	if (object && (object->kind == GC_KIND_CUfunction || object->kind == GC_KIND_CUkernel))
		subject->kernel = ((const struct gc_function *)object)->name;
}

const struct gc_cuda_launch *gc_launch_of(const struct gc_call *call)
{
	return call->check.describe == describe ? call->subject : NULL;
}

GC_INLINE void set_resolved(struct gc_cuda_launch *launch, struct gc_function *function,
			    const struct gc_kernel_facts *facts)
{
	launch->function = function;
	launch->facts = facts;
	launch->shape.kernel = &facts->limits;
	launch->shape.device = launch->context ? &launch->context->device->limits : &gc_limits_of_every_gpu;
}

/* The accepting path: fails unless both handles are known and alive. */
GC_INLINE bool resolve_from_cache(const struct gc_call *call, struct gc_cuda_launch *launch)
{
	struct gc_object *stream = gc_object_peek(gc_stream_key(call, launch->stream_handle));
	struct gc_function *function = (struct gc_function *)gc_object_peek((uintptr_t)launch->handle);

	if (!stream || stream->live_kind != GC_KIND_CUstream || !function)
		return false;
	launch->stream = (struct gc_stream *)stream;
	launch->context = stream->context;
	if (!launch->context)
		return false;
	if (function->object.live_kind == GC_KIND_CUkernel)
		function = gc_kernel_cached_instance(function, launch->context);
	if (!function || function->object.live_kind != GC_KIND_CUfunction || !gc_load(function->described))
		return false;
	set_resolved(launch, function, &function->facts);
	return true;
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
	launch->stream = !call->check.explained && gc_usable(call, GC_KIND_CUstream, launch->stream_handle, "hStream") ?
				 gc_stream_ask(call, launch->stream_handle) :
				 NULL;
	if (launch->stream)
		launch->context = launch->stream->object.context;
	if (function && launch->context && function->object.kind == GC_KIND_CUkernel)
		function = gc_kernel_ask_instance(function, launch->context);
	if (function && launch->context && gc_facts_ask(function, launch->context, thorough, facts))
		set_resolved(launch, function, facts);
	else
		set_resolved(launch, NULL, &gc_no_facts);
}

GC_INLINE void run_rules(struct gc_call *call, const struct gc_cuda_launch *launch)
{
	struct gc_check *check = &call->check;
	const struct gc_kernel_facts *facts = launch->facts;

	gc_check_grid(check, &launch->shape);
	if (gc_likely(!facts->grid_counts_clusters && !launch->block_unknown))
		gc_check_block(check, &launch->shape);
	gc_check_shared_memory(check, &launch->shape, gc_explain_shared_limit);
	if (gc_unlikely(!launch->function)) {
		gc_check_launch_context(call, launch);
		return;
	}
	gc_check_ownership(check, launch);
	if (launch->attribute_count || launch->cooperative || facts->needs_cluster || facts->cluster[0]) {
		gc_check_features(check, launch);
		gc_check_cluster(check, launch);
		gc_check_cooperative(check, launch);
	}
	/* The rest read the program's memory, or only matter for a launch that can run. */
	if (gc_unlikely(check->explained || check->suspect))
		return;
	if (gc_unlikely(gc_options.targets.count))
		gc_check_targets(check, launch);
	gc_check_arguments(check, launch);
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

void gc_check_launch(struct gc_call *call, struct gc_cuda_launch *launch)
{
	call->check.describe = describe;
	call->subject = launch;
	if (gc_likely(resolve_from_cache(call, launch))) {
		call->check.pass = GC_PASS_CACHED;
		run_rules(call, launch);
	} else {
		check_with_driver(call, launch, GC_PASS_CONFIRMED, false);
	}
	if (gc_unlikely(call->check.suspect))
		check_with_driver(call, launch, GC_PASS_CONFIRMED, true);
	call->check.pass = GC_PASS_CONFIRMED;
}

void gc_check_refused_launch(struct gc_call *call, struct gc_cuda_launch *launch)
{
	if (call->check.explained || !gc_is_refusal(call->result))
		return;
	call->subject = launch;
	check_with_driver(call, launch, GC_PASS_REFUSED, true);

	const struct gc_function *kernel = gc_object_find(GC_KIND_CUkernel, launch->handle);
	if (kernel && launch->context)
		gc_check_missing_code(call, &kernel->object, kernel->name, launch->context->device);
	gc_check_failure(call);
}

void gc_record_launch(struct gc_call *call, const struct gc_cuda_launch *launch)
{
	struct gc_function *function = launch->function;

	if (function && gc_unlikely(!function->object.context) && function->ran_in != launch->context->home)
		function->ran_in = launch->context->home;
}
