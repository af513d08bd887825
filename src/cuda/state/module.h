#pragma once

#include "cuda/state/context.h"
#include "image/image.h"

/* A CUmodule or a CUlibrary. A library's module in some context is the library's child, and has no image itself. */
struct gc_code_module {
	struct gc_object object;
	struct gc_image image; /* empty if it was not kept */
	bool owns_image;
	bool from_nvidia;    /* loaded by one of NVIDIA's libraries */
	bool from_framework; /* part of one of PyTorch's libraries */
	bool maybe_jitted;   /* perhaps compiled just now, for this GPU alone */
	size_t global_count;
	uint64_t *globals; /* the addresses of those that have blocks */
};

/* The image is at `address`, or else in the file at `path`. Call while the program still has it. */
void gc_module_loaded_from(struct gc_call *call, enum gc_kind kind, const void *handle, const void *address,
			   const char *path);
void gc_library_instantiated(struct gc_call *call, CUmodule handle, CUlibrary library);

/*
 * The module or library that a live function, kernel, module or library came from, or NULL. Its image is good while
 * the program may use that object.
 */
const struct gc_code_module *gc_source_of(const struct gc_object *object);
/* Empty if it was not kept, or lay in a shared object that has since been closed. */
struct gc_image gc_image_of(const struct gc_code_module *source);

/* Reads an image file into the heap. Empty on failure. */
struct gc_image gc_image_from_file(const char *path);

void gc_module_drop_image(struct gc_object *object);
