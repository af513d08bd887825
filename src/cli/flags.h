/* The options table as command-line flags. A flag sets its GPUCHECK_ variable, which children then inherit. */
#pragma once

#include <argp.h>

#include "base/compiler.h"

/* A child parser for the named options, in a list that ends with NULL, or for NULL all of them. */
const struct argp *gc_flags_parser(const char *const *names);
/* Reads the variables into gc_options. False after complaining of any that is wrong. */
bool gc_flags_apply(void);
