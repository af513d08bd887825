#pragma once

#include "cuda/state/context.h"

/* Reports what the checks in that context, which may be NULL, have found so far. Hold no lock. */
void gc_guard_report(const struct gc_context *context, const char *api);
