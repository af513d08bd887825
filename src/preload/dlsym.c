#include "preload/dlsym.h"

#include <dlfcn.h>

#include "preload/library.h"

#if defined(__x86_64__)
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#else
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#endif

void *gc_libc_dlsym(void *handle, const char *name)
{
	static gc_dlsym_function *libc_dlsym;

	if (!gc_load(libc_dlsym))
		gc_store(libc_dlsym, dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION));
	return gc_load(libc_dlsym)(handle, name);
}

void *gc_next_symbol(void **cache, const char *name)
{
	if (gc_load(*cache))
		return gc_load(*cache);

	void *symbol = gc_libc_dlsym(RTLD_NEXT, name);
	if (!symbol)
		dlerror();
	gc_store(*cache, symbol);
	return symbol;
}

static gc_dlsym_function *next_dlsym(void)
{
	static gc_dlsym_function *_Atomic next;

	if (!next)
		next = gc_libc_dlsym(RTLD_NEXT, "dlsym");
	return next;
}

static bool should_wrap(struct gc_library *library, const struct gc_entry *entry, const void *answer, uintptr_t caller)
{
	return library->soname && gc_library_bind(library) && answer == library->exported[entry - library->entries] &&
	       !gc_would_loop(library, entry, caller);
}

/* Reached by a jump, so the return address is the program's. */
static void *look_up_entry(void *handle, const char *name)
{
	uintptr_t caller = (uintptr_t)__builtin_return_address(0);
	struct gc_library *library = NULL;
	const struct gc_entry *entry = gc_entry_named(name, &library);
	void *answer = next_dlsym()(handle, name);

	if (!answer)
		return NULL;
	if (answer == entry->wrapper) {
		/* A search of the global scope finds every wrapper, also where the program would have found nothing. */
		void *real = gc_symbol_for_caller(name, handle == RTLD_DEFAULT ? caller : 0);

		if (!real)
			return gc_libc_dlsym(RTLD_NEXT, name);
		answer = library->soname ? answer : real;
	} else if (should_wrap(library, entry, answer, caller)) {
		answer = entry->wrapper;
	}
	if (library->substitute)
		answer = library->substitute(entry, answer);
	if (library->on_lookup)
		library->on_lookup();
	dlerror();
	return answer;
}

/* Also reached by a jump. */
static void *look_up_unknown(void *handle, const char *name)
{
	struct gc_library *library = gc_library_claiming(name);
	void *answer = next_dlsym()(handle, name);

	if (!answer && handle == RTLD_DEFAULT)
		answer = gc_symbol_for_caller(name, (uintptr_t)__builtin_return_address(0));
	if (!answer)
		return next_dlsym()(handle, name);
	return answer == gc_library_symbol(library, name) ? library->watch_unknown(name, answer) : answer;
}

gc_dlsym_function *gc_route_dlsym(void *handle, const char *name)
{
	struct gc_library *library;

	/* RTLD_NEXT comes from another interposer, which must get just what follows it. */
	if (handle == RTLD_NEXT || !name)
		return next_dlsym();
	if (gc_entry_named(name, &library))
		return look_up_entry;
	return gc_library_claiming(name) ? look_up_unknown : next_dlsym();
}
