/* The program and the shared objects that are loaded in this process. */
#pragma once

#include "base/compiler.h"

struct gc_module {
	const char *name; /* the loader's name for it: empty for the program, and valid while it stays loaded */
	uintptr_t bias;	  /* added to the addresses in its file */
	/* The segment that holds the address asked about. */
	uintptr_t segment_start;
	uintptr_t segment_end;
	bool writable;
};

/* Finds the module that holds `address`. Unlike dladdr, it does not wait for another thread's dlopen. */
bool gc_module_at(uintptr_t address, struct gc_module *module);
bool gc_same_module(uintptr_t a, uintptr_t b);
/* The module's absolute path where it can be had, on the heap. */
char *gc_module_path(const struct gc_module *module);
/* An address in the first loaded module whose file name matches one of `patterns` (see gc_matches_any), or 0. */
uintptr_t gc_module_find(const char *const *patterns);
/* Whether the module that holds `address` has such a name. */
bool gc_module_matches(uintptr_t address, const char *const *patterns);

/* A handle to dlclose for the shared object that holds `address`. NULL for the program itself. */
void *gc_module_open(uintptr_t address);
/* How many modules have been unloaded so far. */
uint64_t gc_module_unloads(void);
