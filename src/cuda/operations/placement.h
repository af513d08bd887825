#pragma once

#include "cuda/operations/launch.h"

/*
 * The other GPU on which all of a launch's pointers lie, if they lie in two or more blocks. Otherwise NULL. The
 * accesses must have their verdicts.
 */
const struct gc_device *gc_peer_holding_all(const struct gc_cuda_launch *launch);
