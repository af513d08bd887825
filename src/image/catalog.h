/*
 * Finds a kernel in a piece of code without reading the whole piece again: a module may have thousands of kernels, and
 * each is looked up at its first launch. The catalogs of the pieces used last are kept, up to a bound on their memory.
 */
#pragma once

#include "image/image.h"

/*
 * Visits the kernel called `name`, if `code` has one. `owner` is a number for the image, which is not used again for
 * another. With `as_ptx` a cubin is read through the PTX that it carries, as Triton's do. Call with no lock held; the
 * visitor may take none.
 */
void gc_catalog_visit(uint64_t owner, const struct gc_code *code, bool as_ptx, const char *name,
		      gc_kernel_visitor *visit, void *argument);
/* The image is gone. */
void gc_catalog_forget(uint64_t owner);
