#pragma once

#include "base/compiler.h"

/*
 * The names that loaded modules link to and that `wanted` accepts, each followed by a space, on the heap. NULL if there
 * is none, or if no module has been loaded since the last call. `wanted` must not use the loader.
 */
char *gc_new_imports(bool (*wanted)(const char *name));
