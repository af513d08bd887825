#pragma once

#include "base/compiler.h"

/* Beyond either, a name stays mangled. The demangler's stack grows with the name, and its text can exponentially. */
enum { GC_MAX_MANGLED_NAME = 16 << 10, GC_MAX_READABLE_NAME = 1 << 20 };

/* A heap copy of a C++ symbol in readable form, or of any other name as it is. Needs a large stack. */
char *gc_demangle(const char *name);
/* The same for any stack. */
char *gc_readable_name(const char *name);
/* Whether some name has been beyond the limits. */
bool gc_name_was_too_long(void);
