/* The program's errno has to outlast gpucheck's own system calls. */
#pragma once

#include <errno.h>

static inline void gc_restore_errno(const int *saved)
{
	errno = *saved;
}

/* Restores errno when the scope ends. */
#define GC_KEEP_ERRNO __attribute__((cleanup(gc_restore_errno), unused)) const int saved_errno = errno
