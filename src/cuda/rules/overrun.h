/* What GUARD knows of a red zone. These have no padding, since they are hashed as bytes. */
#pragma once

#include "cuda/memory/block.h"

enum { GC_MOST_SUSPECTS = 3 };

enum gc_suspect_rank { GC_LIBRARYS_KERNEL, GC_OWN_READER, GC_OWN_WRITER };

/* A launch that was given a buffer. */
struct gc_suspect {
	const struct gc_function *kernel; /* stale unless it still has `serial` */
	const struct gc_stack *stack;
	uint32_t serial;
	uint16_t rank;
	uint16_t in_graph;
};

struct gc_suspects {
	struct gc_suspect list[GC_MOST_SUSPECTS]; /* the likeliest first */
	uint32_t count;
	uint32_t has_more;
};

struct gc_guarded_buffer {
	struct gc_range range;
	const struct gc_stack *allocated;
	uint32_t kind;
	uint32_t by_framework;
	struct gc_suspects suspects;
};

struct gc_overrun {
	struct gc_guarded_buffer before; /* whose zone it is */
	struct gc_guarded_buffer after;	 /* that starts where the zone ends; known only if it has suspects */
	uint32_t zone_length;
	uint16_t device;
	uint16_t was_checked_since; /* the suspects' launches, so they are only the last that are known */
	/* Offsets in the zone. */
	uint32_t first_changed;
	uint32_t end_of_changed;
};

/* Whether the write may have gone on beyond the zone. */
bool gc_went_through_zone(const struct gc_overrun *overrun);
/* `api` is the call in which it came to light. */
void gc_report_overrun(const char *api, const struct gc_overrun *overrun);
