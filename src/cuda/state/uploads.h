/*
 * The uploads from pinned memory that may still be reading it, each with a hash of a sample of that memory. The sample
 * is taken again at the last moment when the program cannot know that the copy is done.
 */
#pragma once

#include "base/shadow.h"
#include "base/stack.h"
#include "cuda/state/clock.h"

struct gc_upload {
	struct gc_range source;
	gc_stamp stamp;
	const struct gc_stack *stack;
	bool is_registered; /* so the program can unmap it unseen */
	uint64_t sample;
};

/* It has been enqueued. An earlier upload of the same memory is compared now. */
void gc_upload_began(struct gc_upload upload);
/* Under GC_LOCK_ORDER, just before `stamp` is released: compares and forgets its lane's uploads up to it. */
void gc_uploads_settle(gc_stamp stamp);
/* That memory is about to be freed, or changed by something other than the CPU. */
void gc_uploads_forget(struct gc_range range);
void gc_uploads_forget_all(void);

/* How many were found changed and have not been taken. */
extern size_t gc_changed_upload_count;
bool gc_take_changed_upload(struct gc_upload *upload);
