/* Which --format goes to which --output. */
#pragma once

#include "cli/merge.h"

enum { GC_MAX_OUTPUT_FLAGS = 32 };

struct gc_format {
	const char *name;
	const char *ending;	    /* of a file's name that asks for it, or NULL */
	const char *general_ending; /* of a name that asks for another format, but suits this one too */
	bool for_console;
	void (*write)(FILE *out, const struct gc_merged *merged);
};

/* Before pairing, it has one of the two. */
struct gc_output {
	const struct gc_format *format;
	const char *path; /* NULL for standard output */
};

extern const struct gc_format gc_suppressions_format;
/* NULL if there is none. */
const struct gc_format *gc_format_named(const char *name);

/* Joins flags, in the order given, into outputs, in place. Returns NULL, or on the heap why it cannot. */
char *gc_pair_outputs(struct gc_output *outputs, size_t *count);
