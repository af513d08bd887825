/* What each NVIDIA GPU architecture offers, for GPUs that are not there to be asked. */
#pragma once

#include "base/compiler.h"

enum { GC_MAX_ARCHITECTURES = 32 };

struct gc_architecture {
	unsigned sm;
	unsigned opt_in_shared_bytes;
	unsigned threads_per_sm;
	unsigned blocks_per_sm;
	bool clusters;
	unsigned oversized_shared_bytes; /* under a mode that gives up most of the L1 cache; 0 if it has none */
};

struct gc_architecture_list {
	size_t count;
	const struct gc_architecture *items[GC_MAX_ARCHITECTURES];
};

/*
 * Reads a list such as "sm_86, 89; 9.0". Returns NULL, or on the heap what is wrong with it, leaving `list` as it
 * was.
 */
char *gc_parse_architectures(const char *text, struct gc_architecture_list *list);
