#pragma once

#include <cuda.h>

/* Allocates and frees. */
CUresult pool_cycle(void);
