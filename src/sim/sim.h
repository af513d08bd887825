/*
 * The simulated driver. It is what the rules are tested against, so it shares none of their logic. One lock covers
 * every call, and work is complete as soon as it is enqueued.
 */
#pragma once

#include "base/architecture.h"
#include "generated/sim-api.h"
#include "image/image.h"

#define SIM_TRY(expression)                    \
	do {                                   \
		CUresult tried = (expression); \
		if (tried != CUDA_SUCCESS)     \
			return tried;          \
	} while (0)

enum sim_kind {
	SIM_CONTEXT,
	SIM_GREEN,
	SIM_STREAM,
	SIM_EVENT,
	SIM_MODULE,
	SIM_LIBRARY,
	SIM_FUNCTION,
	SIM_KERNEL,
	SIM_GRAPH,
	SIM_NODE,
	SIM_EXECUTABLE,
	SIM_POOL,
	SIM_PHYSICAL,
	SIM_KIND_COUNT,
};

/* A handle is the address of one of these. The last freed of a kind is the next handed out, as with the real driver. */
struct sim_object {
	enum sim_kind kind;
	bool alive;
	struct sim_object *next_of_kind; /* dead ones included */
	struct sim_object *next_free;
	/* It dies with either. */
	struct sim_context *context;
	struct sim_object *parent;
	bool has_children;
	void (*release)(struct sim_object *object);
};

struct sim_device {
	const struct gc_architecture *architecture;
	int ordinal;
	int multiprocessors;
	struct sim_context *primary;
	int primary_references;
};

struct sim_context {
	struct sim_object object;
	struct sim_device *device;
	struct sim_context *home;  /* the primary context for a green one, otherwise itself */
	struct sim_context *green; /* links a CUgreenCtx and the CUcontext that stands for it, both ways */
	int multiprocessors;
	bool active;
};

struct sim_stream {
	struct sim_object object;
	unsigned flags;
	int priority;
	bool is_legacy;
	const void *owning_thread; /* of a per-thread stream */
};

struct sim_event {
	struct sim_object object;
	unsigned flags;
	bool recorded;
};

/* What a function can have set, and a kernel on each device. */
struct sim_settings {
	int max_dynamic_shared; /* -1 until it is set */
	int large_clusters;
	uint32_t cluster[3];
};

/* A CUfunction or a CUkernel. */
struct sim_function {
	struct sim_object object;
	struct gc_kernel_info info;
	struct sim_function *kernel;
	struct sim_settings settings[GC_MAX_ARCHITECTURES]; /* a function uses only the first */
	unsigned legacy_block[3];
	unsigned legacy_shared;
};

/* entry.c */
struct sim_entry {
	const char *name;
	int first_version;
	bool per_thread;
	void *address;
};

struct sim_result_name {
	CUresult result;
	const char *name;
};

extern const struct sim_entry sim_entries[];
extern const struct sim_result_name sim_result_names[];
/* The call in progress is a _ptsz or _ptds variant. */
extern _Thread_local bool sim_per_thread_default;

CUresult sim_enter(const char *name, bool per_thread);
CUresult sim_leave(CUresult result);
/* Runs the program's code without the lock, refusing its calls as the driver does. */
void sim_call_back(void (*function)(void *), void *argument);

/* object.c */
/* Zeroed. Ends the process for lack of memory. */
void *sim_allocate(size_t size);
void *sim_new(enum sim_kind kind, size_t size, struct sim_context *context, struct sim_object *parent);
void sim_delete(struct sim_object *object);
void sim_delete_all_in(const struct sim_context *context);
/* NULL unless the handle is a live one of that kind. */
void *sim_get(enum sim_kind kind, const void *handle);
/* The next live object of a kind, or the first for NULL. */
void *sim_next(enum sim_kind kind, const void *after);
#define SIM_FOREACH(type, variable, kind) \
	for (type *variable = sim_next(kind, NULL); variable; (variable) = sim_next(kind, variable))

/* device.c */
CUresult sim_create_devices(void);
struct sim_device *sim_device(CUdevice ordinal);

/* context.c */
CUresult sim_current(struct sim_context **context);

/* stream.c */
/* Resolves the default streams. A destroyed stream crashes the process, as it does with the real driver. */
CUresult sim_stream(CUstream handle, struct sim_stream **stream);

/* module.c */
/* A function as it is, or a kernel's function in `context`. */
CUresult sim_function_in(const void *handle, struct sim_context *context, struct sim_function **function);

/* function.c */
int sim_attribute(const struct sim_function *function, const struct sim_device *device, CUfunction_attribute attribute);
int sim_blocks_per_multiprocessor(const struct sim_function *function, const struct sim_device *device,
				  unsigned threads, size_t dynamic_shared);

/* launch.c */
CUresult sim_validate_launch(const CUlaunchConfig *config, const void *handle, struct sim_context *context,
			     void **parameters, void **extra);
