/* Failures that NVIDIA's own libraries provoke on purpose. */
#pragma once

#include "report/json.h"

/* `finding` is as the report would have it. */
bool gc_is_deliberate(const json_object *finding);
