/* What is particular to the framework whose allocator gpucheck has seen at work, so that no rule has to know it. */
#pragma once

#include "base/compiler.h"

struct gc_framework {
	/* Asked when it hands out an allocation's first part: whether that memory is for a graph's private pool. */
	bool (*allocates_for_graph)(void);
	const char *block_noun;
	const char *wait_fix;
	const char *reuse_fix;
	const char *default_stream_fix; /* follows either of those, where the program's own kernel is on the default
					   stream */
	const char *upload_fix;
};

/* NULL for none. */
extern const struct gc_framework *gc_framework;
