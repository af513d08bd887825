/* A graph's replay. Its accesses are only those that something has happened to since the last one. */
#pragma once

#include "cuda/graphs/executable.h"
#include "cuda/operations/operation.h"

enum gc_loss { GC_NO_LOSS, GC_LOST_FUNCTION, GC_LOST_FRAME, GC_LOST_MEMORY, GC_OUT_OF_REACH };

struct gc_replayed {
	struct gc_dependency *dependency;
	enum gc_loss loss;
	struct gc_access access; /* as it stands now; it has no block unless the dependency is on memory */
};

struct gc_replay {
	struct gc_operation *operation;
	size_t count;
	struct gc_replayed *changes; /* those of one watch are together */
};

/* False unless it follows the graph's last replay on the same stream, and nothing has happened since. */
bool gc_describe_replay_quickly(const struct gc_call *call, CUgraphExec handle, CUstream stream,
				struct gc_operation *operation);
/* The operation has its graph, and has been started. */
void gc_describe_replay(const struct gc_call *call, struct gc_replay *replay);
/* Ends it, whether it `ran` or not. */
void gc_record_replay(const struct gc_call *call, struct gc_replay *replay, bool ran);

/* A launch or an upload also follows the executable's earlier ones, on whichever stream. */
void gc_follow_earlier_launches(struct gc_executable *executable, struct gc_stream *stream);
