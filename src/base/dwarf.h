/* Addresses to functions and source lines. Part of the elfutils helper: see elfutils.h. */
#pragma once

#include "base/compiler.h"

/* The strings last only for the visit, and any may be NULL. */
struct gc_source_place {
	const char *function; /* mangled */
	const char *directory;
	const char *file;
	int line;
};

/* Called for `offsets[index]` once per inlined call, innermost first, and then for the function that holds them. */
typedef void gc_place_visitor(size_t index, const struct gc_source_place *place, void *argument);

/* `offsets` are addresses as the file at `path` has them. Leaves no file open. */
GC_EXPORT void gc_dwarf_look_up(const char *path, const uintptr_t *offsets, size_t count, gc_place_visitor *visit,
				void *argument);
