/* GUARD for the tensors of PyTorch's caching allocator. With cudaMallocAsync, each is an allocation of the driver's. */
#pragma once

#include "cuda/layer.h"

/* Wraps the allocator at cuInit, which comes before the first tensor. */
extern const struct gc_layer gc_pytorch_guard_layer;

/* The allocator has handed out a block or, for a negative size, taken one back. */
GC_OUT_OF_LINE void gc_guard_pytorch_block(uint64_t address, int64_t size);
