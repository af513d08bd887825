/* What a function needs of a launch, from the driver's answers and from its image. */
#pragma once

#include "cuda/releases.h"
#include "cuda/state/context.h"
#include "cuda/state/signature.h"

struct gc_function;

struct gc_kernel_facts {
	struct gc_kernel_limits limits;
	uint32_t cluster[3]; /* compiled in or set as attributes; otherwise all 0 */
	bool has_cluster;    /* any of the next, `cluster` or `grid_counts_clusters` */
	bool needs_cluster;
	bool large_clusters; /* non-portable sizes are allowed */
	bool image_read;     /* so the next two and some of the limits are known */
	bool cluster_compiled_in;
	bool grid_counts_clusters;
	uint8_t shared_mode; /* a gc_mode, which `limits` already allow for */
};

/* The most shared memory, static and dynamic, that a block may have under a mode other than the default. */
static inline unsigned gc_shared_limit_under(enum gc_mode mode, const struct gc_device *device)
{
	if (mode == GC_MODE_PORTABLE)
		return device->default_shared;
	return mode == GC_MODE_NON_PORTABLE ? device->limits.max_shared : device->oversized_shared;
}

/* Forbids only what every GPU does. */
extern const struct gc_kernel_facts gc_no_facts;

/*
 * Asks the driver afresh, into `facts` and the function's cache, and gives the function its signature. An image that
 * is slow to read is read only if `thorough`. Returns false if the driver will not say.
 */
bool gc_facts_ask(struct gc_function *function, const struct gc_context *context, bool thorough,
		  struct gc_kernel_facts *facts);
/* Visits its PTX, if the image has any that runs on `sm`. */
void gc_visit_ptx(const struct gc_function *function, unsigned sm, gc_kernel_visitor *visit, void *argument);
