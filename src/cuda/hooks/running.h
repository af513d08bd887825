/* The full path's steps that launches, copies and replays share. */
#pragma once

#include "cuda/operations/transfer.h"

/* After the operation has been recorded as running: looks for an escape from a capture, and waits if SYNC says so. */
void gc_after_running(struct gc_call *call, const struct gc_operation *operation);

/* Describes, checks, forwards and records transfers that one call makes on a stream. */
void gc_run_transfers(struct gc_call *call, CUstream stream, struct gc_transfer *transfers, size_t count);
/* The first three of those for a graph's node. Returns whether the driver took it. */
bool gc_forward_transfer_node(struct gc_call *call, struct gc_transfer *transfers, size_t count);
