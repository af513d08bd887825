/*
 * What is known of PyTorch's own kernels, which come without PTX. Their structures are full of stale addresses, in
 * arrays that are only partly filled, so the pointers among them have to be known by their places.
 */
#pragma once

#include "base/compiler.h"

struct gc_known_kernel {
	bool writes_first;    /* its first pointer is an output */
	bool takes_indexes;   /* so it may touch any part of a tensor, and not just from the start */
	bool has_clean_words; /* its structures are cleared before they are filled in */
	/* A row of pointers inside a structure, if `count` is not 0. */
	uint16_t parameter;
	uint16_t offset;
	uint16_t count;
	int output; /* the one of them that it writes, or -1 */
};

/* Whether this address is in one of PyTorch's own libraries. */
bool gc_is_pytorch_library(uintptr_t address);

/*
 * False if the kernel is neither in such a library nor made from its templates. `sizes` has those of the first
 * GC_KNOWN_PARAMETERS parameters, with 0 for any that are absent.
 */
enum { GC_KNOWN_PARAMETERS = 4 };
bool gc_pytorch_kernel(const char *name, bool in_library, const uint16_t *sizes, struct gc_known_kernel *known);

/* Whether a parameter of this type is one of PyTorch's views of a tensor, which start with its address. */
bool gc_is_tensor_view(const char *type);
