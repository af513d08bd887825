/* What a cubin or PTX says about one kernel. */
#pragma once

#include "base/compiler.h"

/* A kernel's parameters take at most 32,764 bytes; no real one has nearly this many. */
enum { GC_MAX_PARAMETERS = 8192 };

struct gc_parameter_info {
	uint32_t offset;
	uint32_t size;
	bool pointer;	  /* marked as a pointer to global or generic memory; most pointers are unmarked */
	const char *name; /* PTX only: where it stands in the text */
};

/* Lasts only for the visit. A limit that the code does not state is 0. */
struct gc_kernel_info {
	const char *name;
	uint32_t static_shared;
	uint32_t registers;
	uint32_t max_threads;
	uint32_t required_block[3];
	uint32_t cluster[3];
	bool needs_cluster;
	bool grid_counts_clusters; /* __block_size__: the ordinary launch rules do not apply */
	size_t parameter_count;
	struct gc_parameter_info *parameters;
	const char *body; /* PTX only */
	size_t body_size;
};

typedef void gc_kernel_visitor(const struct gc_kernel_info *kernel, void *argument);

/* These visit each kernel, and return false for input that they cannot read. */
bool gc_ptx_kernels(const char *text, gc_kernel_visitor *visit, void *argument);
/* Part of the elfutils helper: see base/elfutils.h. */
GC_EXPORT bool gc_cubin_kernels(char *bytes, size_t size, gc_kernel_visitor *visit, void *argument);

/* Also the helper's. The PTX that a cubin was compiled from, with a NUL after each line, or NULL if it has none. */
GC_EXPORT const char *gc_cubin_ptx(char *bytes, size_t size, size_t *ptx_size);
/* Visits the one kernel whose name `text` starts with, which follows an .entry. */
void gc_ptx_kernel_at(const char *text, size_t size, gc_kernel_visitor *visit, void *argument);

/* Reads .target and .version. `text` need not end with a NUL. */
bool gc_ptx_header(const char *text, size_t size, unsigned *sm, char *variant, unsigned *version);
/* Visits the .global and .const variables outside any function. */
void gc_ptx_globals(const char *text, void (*visit)(const char *name, size_t length, uint64_t size, void *argument),
		    void *argument);
