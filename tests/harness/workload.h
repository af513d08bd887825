/* A correct program that uses a little of everything, for any number of threads at once. */
#pragma once

#include "harness/gpu.h"

enum { LAUNCHES_PER_ROUND = 5 };

/* Makes GPU 0 current, and loads what the threads share. */
void workload_prepare(void);
/* Makes and destroys streams, events, memory and a graph, and now and then a module or a context. */
void workload_round(unsigned number);
