/* The linker sends our calls here, so that a failure is noticed also inside json-c and libiberty, which can hide one.
 */
#include "base/memory.h"

#define WRAP(name, parameters, arguments)                         \
	void *real_##name parameters __asm__("__real_" #name);    \
	void *noticed_##name parameters __asm__("__wrap_" #name); \
	__attribute__((used)) void *noticed_##name parameters     \
	{                                                         \
		return gc_allocated(real_##name arguments);       \
	}

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *memory, size_t size), (memory, size))
WRAP(strdup, (const char *text), (text))
