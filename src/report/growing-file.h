/*
 * A file that is whole at every moment, even if the process is killed, and that grows at a cost that does not depend
 * on its size. It is a body, which grows, and a short tail.
 *
 * A write can be cut short, so none goes to the file that has the name. It goes to a spare copy, which then takes the
 * name in one step. The file that had the name becomes the spare, and lacks only the last addition.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/compiler.h"

/* These are added to the file's name. A killed process leaves them behind. */
#define GC_SPARE_SUFFIX ".tmp"
#define GC_OUTGOING_SUFFIX ".old.tmp"

struct gc_file_copy {
	ino_t inode; /* 0 if there is no such copy */
	off_t body_size;
	off_t size;
};

struct gc_growing_file {
	char *path;
	struct gc_file_copy current;
	struct gc_file_copy spare;
};

/* Each returns false, having written what it may, if the file is not to be changed after all. */
struct gc_file_parts {
	bool (*write_body)(FILE *out, void *argument);
	bool (*write_tail)(FILE *out, void *argument);
	void *argument;
};

/* Both return false with errno set, and the file as it was. Extending also fails if someone else has changed it. */
bool gc_growing_file_replace(struct gc_growing_file *file, const struct gc_file_parts *parts);
bool gc_growing_file_extend(struct gc_growing_file *file, const struct gc_file_parts *parts);
