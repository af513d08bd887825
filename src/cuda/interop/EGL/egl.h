/* The types that cudaEGL.h needs, so that building gpucheck takes no graphics headers. */
#pragma once

typedef int EGLint;
