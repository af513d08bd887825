#pragma once

#include "support/mock-cudart.h"

enum { MULTIPLE_SUBSCRIBERS = 39 };

int cuptiSubscribe(void **handle, void *callback, void *user);
int cuptiUnsubscribe(void *handle);
int cuptiEnableCallback(unsigned enable, void *handle, int domain, unsigned id);
/* Makes the callbacks that a static cudart's cudaLaunchKernel would. */
void mock_static_launch(const char *kernel, struct dim3 grid);
