/* The toolkit's driver headers, with every variant of every call declared under its exported name. */
#pragma once

#define __CUDA_API_VERSION_INTERNAL /* NOLINT(bugprone-reserved-identifier): NVIDIA's name */

#pragma GCC visibility push(default)
#include <cuda.h>
#include <vdpau/vdpau.h>

#include <cudaEGL.h>
#include <cudaGL.h>
#include <cudaProfiler.h>
#include <cudaTypedefs.h>
#include <cudaVDPAU.h>

#include "cuda/newer-queries.h"
#pragma GCC visibility pop
