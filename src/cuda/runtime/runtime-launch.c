#include "cuda/runtime/runtime-launch.h"
#include "base/keep-errno.h"

#include "cuda/operations/launch.h"
#include "preload/process.h"

struct runtime_check {
	struct gc_check check;
	struct gc_launch shape;
	const char *kernel;
	const struct gc_context *context;
};

static void describe(const struct gc_check *check, struct gc_subject *subject)
{
	const struct runtime_check *launch = GC_CONTAINER(check, struct runtime_check, check);

	*subject = gc_launch_subject(&launch->shape, launch->context);
	subject->kernel = launch->kernel;
}

GC_INLINE struct gc_launch shape_of(const struct gc_runtime_config *config)
{
	return (struct gc_launch){
		.grid = { config->grid.x, config->grid.y, config->grid.z },
		.block = { config->block.x, config->block.y, config->block.z },
		.dynamic_shared = config->shared,
		.device = &gc_limits_of_every_gpu,
		.kernel = &gc_no_facts.limits,
	};
}

GC_INLINE bool run_rules(struct gc_check *check, const struct gc_launch *shape)
{
	bool passes = gc_check_grid(check, shape);

	passes &= gc_check_block(check, shape);
	return passes & gc_check_shared_memory(check, shape, NULL);
}

bool gc_runtime_launch_is_suspect(const struct gc_runtime_config *config)
{
	if (!config)
		return false;

	struct gc_launch shape = shape_of(config);

	return !run_rules(NULL, &shape);
}

bool gc_runtime_launch_begin(const char *api, const struct gc_runtime_config *config, const char *kernel)
{
	GC_KEEP_ERRNO;
	struct gc_thread *thread = gc_enter();

	if (thread->launch_reported)
		return false;
	gc_process_uses_gpu();
	gc_count(thread->base.counters.launches);

	struct runtime_check launch = {
		.check = { .api = api, .describe = describe },
		.shape = shape_of(config),
		.kernel = kernel,
		.context = gc_context_ask(thread),
	};
	run_rules(&launch.check, &launch.shape);
	thread->launch_reported = thread == gc_this_thread;
	return true;
}

void gc_runtime_launch_end(void)
{
	if (gc_this_thread)
		gc_this_thread->launch_reported = false;
}
