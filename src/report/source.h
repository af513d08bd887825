/* The lines of the user's source files, each of which is read once. The caller serializes these calls. */
#pragma once

#include "base/compiler.h"

/* Without its indentation, cut to a length that can be shown, and immortal. NULL if it cannot be read. */
const char *gc_source_line(const char *path, int64_t number);
/* Whether gc_source_line gives `text` for any line of the file. */
bool gc_source_has_line(const char *path, const char *text);
