/*
 * Descriptor 2 is standard error only while the program means it to be. A daemon closes it, and the next file that it
 * opens gets the number; pytest, by contrast, puts its capture there on purpose.
 */
#pragma once

#include "base/compiler.h"

/* At the start, and in a forked child. Until then, descriptor 2 is taken for standard error whatever it is. */
void gc_stderr_start(void);
void gc_stderr_restart(void);
/* The program has chosen descriptor 2 for a file. It takes no lock, allocates nothing and keeps errno. */
void gc_stderr_redirected(void);
/* In one write, around the program's stdio, and only to the file that it started with or last chose. */
void gc_write_stderr(const char *text, size_t size);
