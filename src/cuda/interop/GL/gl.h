/* The types that cudaGL.h needs, so that building gpucheck takes no graphics headers. */
#pragma once

typedef unsigned int GLenum;
typedef unsigned int GLuint;
