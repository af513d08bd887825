/* Turns the events of PyTorch's caching allocator into pool events, so that each tensor is a block. */
#pragma once

#include "cuda/state/origin.h"

struct c10_device {
	int8_t type;
	int8_t index;
};

enum { C10_CUDA = 1 };

/* For a tensor that the calling thread is allocating or freeing. */
struct gc_origin gc_pytorch_origin(void);

/* At exit: records a blind spot if that allocator has been at work unseen. */
void gc_check_pytorch_was_seen(void);
