/* One OpenCL call on its way through: wrapper, hook, rules, runtime, record. */
#pragma once

#include "launch/launch.h"
#include "opencl/object.h"
#include "report/coverage.h"

/* The status of a failed call to which the program gave no errcode_ret. */
enum { GC_CL_UNTOLD = INT32_MIN };

struct gc_cl_call {
	struct gc_check check;
	struct gc_counters *counters;
	void *target; /* NULL if there is no runtime */
	void (*forward)(struct gc_cl_call *call);
	const void *args;
	cl_int status; /* an error from the start, if the call took the quick path and the runtime refused it */
	void *result;  /* of a call that returns no status */
	struct gc_cl_object *created; /* the result's record */
	int saved_errno;
	bool probe; /* correct programs fail it */

	/* Its live handles so far. All have to share the first one's context. */
	const struct gc_cl_object *first;
	const char *first_name;
	struct gc_cl_object *kernel;
	struct gc_cl_object *queue;
	const struct gc_cl_object *released; /* alive only for the sake of other objects */
	const char *released_name;

	const struct gc_subject *launch; /* its extents */
};

/* NULL before the thread's first call. */
struct gc_counters *gc_cl_counters(void);
void gc_cl_begin(struct gc_cl_call *call, const char *api, bool probe, uintptr_t caller);

/* Each hook calls this exactly once, with no lock held. Returns whether the runtime succeeded. */
bool gc_cl_forward(struct gc_cl_call *call);

void gc_cl_end(struct gc_cl_call *call);

/* The rest is in handles.c. */

/* Reports a NULL or dead handle, or one of another kind or context. Returns its live record, or NULL. */
struct gc_cl_object *gc_cl_use(struct gc_cl_call *call, enum gc_cl_kind kind, const void *handle, const char *name);
void gc_cl_use_each(struct gc_cl_call *call, enum gc_cl_kind kind, const void *handles, size_t count, const char *name);

/* After a failure: some runtimes refuse a handle that only other objects keep alive. */
GC_COLD void gc_cl_check_released(struct gc_cl_call *call);

/* Before the runtime can give the address to another thread. */
void gc_cl_release(struct gc_cl_call *call, struct gc_cl_object *object);

/* `what` leads up to its kind, as in "buffer is". `dead` is a snapshot. */
GC_COLD void gc_cl_report_dead(struct gc_cl_call *call, const struct gc_cl_object *dead, const char *what,
			       enum gc_severity ceiling);

/* For an object whose context is not that of `call->first`. Reports it if the runtime agrees. */
GC_COLD void gc_cl_report_context(struct gc_cl_call *call, const struct gc_cl_object *object, const char *name);
