#pragma once

#include <stddef.h>

enum { INVALID_CONFIGURATION = 9 };

struct dim3 {
	unsigned x, y, z;
};

struct launch_config {
	struct dim3 grid;
	struct dim3 block;
	size_t shared;
	void *stream;
};

int cudaGetFuncBySymbol(void **handle, const void *function);
int cudaLaunchKernel(const void *function, struct dim3 grid, struct dim3 block, void **arguments, size_t shared,
		     void *stream);
int cudaLaunchKernelExC(const struct launch_config *config, const void *function, void **arguments);

/* In cudart-user.c, which is linked to one of the mocks. */
int user_launch(void *function, const struct launch_config *config, int with_config);
