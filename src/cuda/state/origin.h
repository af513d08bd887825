#pragma once

#include "cuda/call.h"
#include "report/options.h"
#include "report/python-lines.h"

/* The call that made something happen. All zero if it was not seen. */
struct gc_origin {
	const struct gc_stack *stack;
	pid_t thread;
	uint16_t api;	   /* 1 more than its index in gc_apis */
	bool by_framework; /* and by no call of the driver's; see framework.h */
};

/* Unwinding costs about a microsecond, so calls that programs make at a high rate pass false. */
static inline struct gc_origin gc_origin_of(const struct gc_call *call, bool with_stack)
{
	return (struct gc_origin){
		.stack = with_stack || gc_options.full_origins ? gc_with_python_lines(gc_stack_here()) : NULL,
		.thread = call->thread->base.id,
		.api = call->api - gc_apis + 1,
	};
}

/* For an event that a pool declares. Its Python lines are cheap enough to have always. */
static inline struct gc_origin gc_pool_origin(void)
{
	return (struct gc_origin){
		.stack = gc_with_python_lines(gc_options.full_origins ? gc_stack_here() : NULL),
		.thread = (gc_this_thread ? gc_this_thread : gc_thread_start())->base.id,
	};
}

static inline const char *gc_origin_api(const struct gc_origin *origin)
{
	return origin->api ? gc_apis[origin->api - 1].name : "an unseen call";
}
