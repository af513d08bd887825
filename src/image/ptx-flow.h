/* What a kernel does with the addresses among its parameters, as far as one pass over its PTX can tell. */
#pragma once

#include "image/kernel-info.h"

enum { GC_MOST_FLOW_WORDS = 64 };

/* Eight bytes of the parameters that the kernel loads. */
struct gc_flow_word {
	uint16_t parameter;
	uint16_t offset;      /* within the parameter */
	bool followed;	      /* some load, store or atomic operation goes through it, so it is a pointer */
	bool surely_followed; /* and no flag among the parameters can switch that off */
	bool maybe_written;
	bool surely_written; /* by a plain store */
	/* The grid's first thread uses the very address that it is given, and not one at some offset from it. */
	bool used_at_start;
	bool written_at_start;
	bool used_backwards; /* perhaps below that address, as an end pointer would be */
	bool escapes;	     /* into memory, a call or arithmetic, where it may be put to other uses */
};

struct gc_flow {
	bool complete; /* the kernel uses no words but those listed */
	bool polls;    /* it loops until memory changes, which may be another kernel's doing */
	bool signals;  /* it has stores or fences that are meant to be seen while it still runs */
	size_t count;
	struct gc_flow_word words[GC_MOST_FLOW_WORDS];
};

/* False for lack of memory, or for text that is far denser in names than any compiler's. */
bool gc_ptx_flow(const struct gc_kernel_info *kernel, struct gc_flow *flow);
