#pragma once

/* Otherwise libiberty.h declares a basename that clashes with glibc's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* The default recursion limit refuses names over about 1,000 characters, which kernels often have. */
#define GC_DEMANGLE_OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)
/* Longer names are left mangled, since the demangler's stack use grows with the name. */
#define GC_DEMANGLE_MAX_LENGTH 16384
