/* A kernel's parameter types, from its C++ name. */
#pragma once

#include "base/compiler.h"

struct gc_parameter_type {
	const char *text;
	uint32_t pointers;  /* 1 for a pointer, N for an array class of N pointers, otherwise 0 */
	uint32_t alignment; /* of what they point to, or 1 if that is not known */
	bool is_array;
};

struct gc_parameter_types {
	size_t count;
	struct gc_parameter_type *items;
	char *storage;
};

/* There are none if the name is not a C++ one. Works on any stack. */
struct gc_parameter_types gc_parameter_types_of(const char *mangled);
void gc_parameter_types_free(struct gc_parameter_types *types);
