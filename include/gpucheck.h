/*
 * gpucheck's optional in-program API, for C and C++. It needs no library, and does nothing unless libgpucheck.so is
 * preloaded. From ctypes and the like, call the same names in the global scope.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef GPUCHECK_H
#define GPUCHECK_H

#include <dlfcn.h>
#include <stddef.h>

/* A weak reference would be resolved to nothing when a program that is not position-independent is linked. */
#pragma weak dlsym
#pragma weak dlerror

static inline void *gpucheck_look_up_(void **cache, const char *name)
{
	void *(*volatile look_up)(void *, const char *) = dlsym;
	void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);

	if (!function) {
		function = look_up ? look_up(NULL, name) : NULL;
		if (look_up && !function)
			dlerror();
		__atomic_store_n(cache, function = function ? function : (void *)cache, __ATOMIC_RELAXED);
	}
	return function == (void *)cache ? NULL : function;
}

#define GPUCHECK_CALL_(name, arguments)                                          \
	do {                                                                     \
		static void *cache;                                              \
		void *function = gpucheck_look_up_(&cache, #name);               \
		if (function)                                                    \
			(__extension__(__typeof__(&(name))) function) arguments; \
	} while (0)

/* A pool hands out this block of memory that it got from the driver. The pointer rules then apply to the block. */
static inline void gpucheck_pool_alloc(const void *block, size_t size)
{
	GPUCHECK_CALL_(gpucheck_pool_alloc, (block, size));
}

/* The pool takes the block back. */
static inline void gpucheck_pool_free(const void *block)
{
	GPUCHECK_CALL_(gpucheck_pool_free, (block));
}

/* The pool keeps this block's memory for the graphs that use it, even after taking the block back. */
static inline void gpucheck_pool_keep_for_graph(const void *block)
{
	GPUCHECK_CALL_(gpucheck_pool_keep_for_graph, (block));
}

/* Findings use this name for the allocation or pool block that holds `address`. The name is copied. */
static inline void gpucheck_name_buffer(const void *address, const char *name)
{
	GPUCHECK_CALL_(gpucheck_name_buffer, (address, name));
}

/* The same for a CUstream or cudaStream_t that the program created. */
static inline void gpucheck_name_stream(const void *stream, const char *name)
{
	GPUCHECK_CALL_(gpucheck_name_stream, (stream, name));
}

/* Until the matching gpucheck_ignore_end, this thread's findings of `rule`, or for NULL of any, are only counted. */
static inline void gpucheck_ignore_begin(const char *rule)
{
	GPUCHECK_CALL_(gpucheck_ignore_begin, (rule));
}

static inline void gpucheck_ignore_end(void)
{
	GPUCHECK_CALL_(gpucheck_ignore_end, ());
}

/*
 * How often `rule` has fired in this process, or for NULL how many errors and warnings there have been. Repeats count,
 * as do ignored and suppressed findings. It is -1 without the preload.
 */
static inline long gpucheck_finding_count(const char *rule)
{
	static void *cache;
	void *function = gpucheck_look_up_(&cache, "gpucheck_finding_count");

	return function ? (__extension__(long (*)(const char *)) function)(rule) : -1;
}

/* Names the test for the whole process, in place of PYTEST_CURRENT_TEST; NULL undoes that. The name is copied. */
static inline void gpucheck_set_test(const char *name)
{
	GPUCHECK_CALL_(gpucheck_set_test, (name));
}

#endif
