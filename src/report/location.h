/* Where a finding is, and which findings are the same. These work on a finding as the report has it. */
#pragma once

#include "report/json.h"

/* Its source file, or else its module, or NULL. */
const char *gc_frame_path(const json_object *frame);
/* The first frame in the user's own code, C or Python, or else the call site. NULL if it has no stack. */
json_object *gc_location_of(const json_object *finding);
/* Equal for repeats: the same rule, severity, kernel, call site and location. */
uint64_t gc_site_key(const json_object *finding);
/* Like that, but the same after lines have shifted, after a rebuild, and in another checkout. */
uint64_t gc_fingerprint(const json_object *finding);
