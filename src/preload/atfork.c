/*
 * A fork has to take a library's locks before gpucheck's, for the library calls the driver under them, and an
 * allocator's after, for gpucheck allocates under its own. Handlers run newest first, and a library's constructor runs
 * before a preload's, so this puts gpucheck's in ahead of any but an allocator's.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "preload/dlsym.h"
#include "preload/process.h"

typedef int registrar(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module);

/* What pthread_atfork calls. */
GC_EXPORT registrar gc_register_atfork __asm__("__register_atfork");

static bool is_allocator(const void *code)
{
	Dl_info module;
	Dl_info allocator;

	if (!dladdr(code, &module) || !dladdr((const void *)free, &allocator))
		return false;
	/* By name too, as a heap profiler may stand in front of it. */
	return module.dli_fbase == allocator.dli_fbase || strstr(module.dli_fname, "malloc");
}

int gc_register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module)
{
	registrar *next = (registrar *)gc_libc_dlsym(RTLD_NEXT, "__register_atfork");

	if (!gc_process_guards_forks() && !is_allocator(__builtin_return_address(0)))
		gc_process_guard_forks();
	return next(prepare, parent, child, module);
}
