/* Turns the events of PyTorch's caching allocator into pool events, so that each tensor is a block. */
#pragma once

/* At exit: records a blind spot if that allocator has been at work unseen. */
void gc_check_pytorch_was_seen(void);
