/* The functions that platforms hand out by name, and what is lost when one of them is not known. */
#pragma once

#include "opencl/object.h"
#include "report/rule.h"

enum { GC_CL_PLATFORM_SLOTS = 4 };

/* Each platform has its own function of a name, so there is a wrapper for each of several. */
struct gc_cl_extension {
	const char *name;
	void *wrappers[GC_CL_PLATFORM_SLOTS];
	void *targets[GC_CL_PLATFORM_SLOTS];
};

/* Generated. Ends with a NULL name. */
extern struct gc_cl_extension gc_cl_extensions[];

/* GC_NOTE if an object of this kind may have been made unseen at a dead one's address; otherwise GC_ERROR. */
enum gc_severity gc_cl_history_ceiling(enum gc_cl_kind kind);

/* Whether every call that sets a kernel's argument is seen. */
bool gc_cl_arguments_are_seen(void);

/* Adds to the number of calls under way that may show a callback a program before they return it. */
void gc_cl_count_early_programs(int change);
bool gc_cl_may_be_early(enum gc_cl_kind kind);
