#pragma once

#include "base/compiler.h"

/* Makes children start under the preload, and on the simulated driver if that is asked for. False after a complaint. */
bool gc_arrange_preload(void);
