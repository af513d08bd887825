/* What programs hand to the driver to load: a cubin, PTX, or a fatbin that holds several of those. */
#pragma once

#include "image/kernel-info.h"

/* No code is expanded beyond this. The largest in NVIDIA's own libraries is a few tens of megabytes. */
#define GC_MAX_CODE_SIZE ((size_t)1 << 30)

struct gc_image {
	const char *bytes;
	size_t size;
};

enum gc_code_kind { GC_CODE_PTX = 1, GC_CODE_CUBIN = 2 };
enum gc_compression { GC_UNCOMPRESSED, GC_LZ4, GC_ZSTD };

/* One cubin or one PTX text of an image. */
struct gc_code {
	enum gc_code_kind kind;
	unsigned sm;
	char variant;	      /* 'a' for that GPU only, 'f' for its family, or 0 */
	unsigned ptx_version; /* 93 for 9.3 */
	enum gc_compression compression;
	const char *bytes;
	size_t size;
	size_t full_size;
};

/* The extent of an image known only by its address, which the driver has already read. */
struct gc_image gc_image_at(const void *address);

/* Gives each piece of code in turn. `*cursor` starts at 0. */
bool gc_image_next(const struct gc_image *image, size_t *cursor, struct gc_code *code);
/* The GPUs of Jetson and DRIVE systems, whose cubins run on no other. */
bool gc_is_tegra(unsigned sm);
bool gc_code_runs_on(const struct gc_code *code, unsigned sm);
/* The code that the driver would choose for `sm`, of this kind or, for 0, of either. */
bool gc_image_code_for(const struct gc_image *image, unsigned sm, enum gc_code_kind kind, struct gc_code *code);
/* Such as "sm_80, sm_90a and PTX 9.0 for compute_90", on the heap. */
char *gc_image_contents(const struct gc_image *image);

/* A heap copy, expanded, of `full_size` bytes and a NUL. NULL if it is damaged or too large. */
char *gc_code_expand(const struct gc_code *code);
/* Visits each kernel. False if the code cannot be read. Call with no lock held. */
bool gc_code_kernels(const struct gc_code *code, gc_kernel_visitor *visit, void *argument);
