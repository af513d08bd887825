/*
 * The rules for each kind of operation, each listed once. A rule returns whether the operation passes. With a NULL
 * `check` it reports nothing, so the quick path compiles the same list into bare comparisons, and leaves for the full
 * path at the first that fails.
 */
#pragma once

#include "cuda/operations/launch.h"
#include "cuda/operations/replay.h"
#include "cuda/operations/transfer.h"

/* A launch has three lists, because its arguments are not read if the driver may refuse it without reading them. */
bool gc_check_configuration(struct gc_check *check, const struct gc_cuda_launch *launch);
/* Once its arguments have been located. */
bool gc_check_kernel(struct gc_check *check, const struct gc_cuda_launch *launch);
/* For each access in turn. On the quick path, those after it have not been described yet. */
bool gc_check_argument(struct gc_check *check, const struct gc_cuda_launch *launch, struct gc_slot slot,
		       const struct gc_access *access);

bool gc_check_transfer(struct gc_check *check, const struct gc_transfer *transfer,
		       const struct gc_operation *operation);
/* A replay that has nothing to look at needs no rules, so these two have no quick form. */
void gc_check_replay(struct gc_call *call, const struct gc_replay *replay);
/* Its one access has the live allocation that starts at the address, if there is one. */
void gc_check_free(struct gc_call *call, const struct gc_operation *operation);
