/* The processes that a program leaves running when it ends. */
#pragma once

#include "cli/merge.h"

/* Before the program starts: makes them this process's children once their parents are gone. */
void gc_descendants_adopt(void);
/* Waits a few seconds, or until a signal comes. Returns whether any is left, each of which is a blind spot. */
bool gc_descendants_wait(struct gc_merged *merged);
