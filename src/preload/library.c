#include "preload/library.h"

#include <dlfcn.h>

#include "base/module.h"
#include "base/stack.h"
#include "base/text.h"
#include "preload/dlsym.h"

/* The linker defines these around the section that GC_REGISTER_LIBRARY fills. */
extern struct gc_library *const gc_libraries_start[] __asm__("__start_gc_libraries")
	__attribute__((visibility("hidden")));
extern struct gc_library *const gc_libraries_stop[] __asm__("__stop_gc_libraries")
	__attribute__((visibility("hidden")));

/* The handle is never closed, so that the program cannot unmap the targets. Racing threads store equal values. */
static bool bind_to(struct gc_library *library, void *handle)
{
	bool found = false;

	for (size_t i = 0; i < library->count; i++) {
		void *exported = handle ? gc_libc_dlsym(handle, library->entries[i].name) : NULL;
		void *next = gc_libc_dlsym(RTLD_NEXT, library->entries[i].name);

		gc_store(library->exported[i], exported);
		if (next || exported)
			gc_store(library->targets[i], next ? next : exported);
		found |= next || exported;
	}
	if (found && library->on_bound)
		library->on_bound();
	dlerror();
	if (handle) {
		gc_store(library->handle, handle);
		gc_store(library->bound, true);
	}
	return found;
}

bool gc_library_bind(struct gc_library *library)
{
	return gc_load(library->bound) || bind_to(library, dlopen(library->soname, RTLD_LAZY | RTLD_NOLOAD));
}

bool gc_library_bind_at(struct gc_library *library, uintptr_t address)
{
	return gc_load(library->bound) || bind_to(library, gc_module_open(address));
}

/* Not strcmp, which a sanitizer that is still starting up has intercepted. */
static int compare_names(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return (unsigned char)*a - (unsigned char)*b;
}

static const struct gc_entry *search(const struct gc_library *library, const char *name)
{
	for (size_t low = 0, high = library->count; low < high;) {
		size_t middle = (low + high) / 2;
		int order = compare_names(name, library->entries[middle].name);

		if (order == 0)
			return &library->entries[middle];
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

static size_t library_count(void)
{
	return ((uintptr_t)gc_libraries_stop - (uintptr_t)gc_libraries_start) / sizeof(void *);
}

const struct gc_entry *gc_entry_named(const char *name, struct gc_library **library)
{
	for (size_t i = 0; i < library_count(); i++) {
		const struct gc_entry *entry = search(*library = gc_libraries_start[i], name);

		if (entry)
			return entry;
	}
	return NULL;
}

static bool has_prefix(const char *name, const char *prefix)
{
	while (*prefix && *prefix == *name)
		prefix++, name++;
	return !*prefix && *name >= 'A' && *name <= 'Z';
}

struct gc_library *gc_library_claiming(const char *name)
{
	for (size_t i = 0; i < library_count(); i++) {
		struct gc_library *library = gc_libraries_start[i];

		if (library->prefix && has_prefix(name, library->prefix) && !search(library, name))
			return library;
	}
	return NULL;
}

void *gc_library_symbol(struct gc_library *library, const char *name)
{
	void *symbol = gc_library_bind(library) && gc_load(library->handle) ?
			       gc_libc_dlsym(gc_load(library->handle), name) :
			       NULL;

	dlerror();
	return symbol;
}

const struct gc_entry *gc_entry_at(const struct gc_library *library, const void *address, const char *hint)
{
	const struct gc_entry *alias = NULL;

	for (size_t i = 0; i < library->count; i++) {
		if (library->exported[i] != address)
			continue;
		alias = &library->entries[i];
		if (gc_starts_with(alias->name, hint))
			break;
	}
	return alias;
}

bool gc_would_loop(const struct gc_library *library, const struct gc_entry *entry, uintptr_t caller)
{
	size_t index = entry - library->entries;

	return library->targets[index] != library->exported[index] &&
	       gc_same_module(caller, (uintptr_t)library->targets[index]);
}

void *gc_symbol_for_caller(const char *name, uintptr_t caller)
{
	void *symbol = gc_libc_dlsym(RTLD_NEXT, name);
	void *handle = symbol ? NULL : gc_module_open(caller);

	if (handle) {
		symbol = gc_libc_dlsym(handle, name);
		dlclose(handle);
	}
	return gc_is_own_code((uintptr_t)symbol) ? NULL : symbol;
}
