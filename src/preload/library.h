/* A library whose entry points gpucheck stands in for. */
#pragma once

#include "base/compiler.h"

struct gc_entry {
	const char *name;
	void *wrapper;
};

struct gc_library {
	const char *soname; /* NULL if the front end finds each caller's own copy, and dlsym is to hand out none */
	const struct gc_entry *entries; /* sorted by name */
	size_t count;
	void **targets;	 /* where each wrapper forwards to: the library, or a later preload. Untouched if it has none */
	void **exported; /* the library's own addresses */
	void (*on_bound)(void); /* after `targets` has been filled in; may be NULL */
	/* What dlsym is to give in place of `answer`, the entry's wrapper or else the library's own. May be NULL. */
	void *(*substitute)(const struct gc_entry *entry, void *answer);
	void (*on_lookup)(void); /* after dlsym has given the program one of its entries; may be NULL */
	/* For names that start with `prefix` and a capital, but have no entry: returns what dlsym is to give. */
	const char *prefix; /* may be NULL */
	void *(*watch_unknown)(const char *name, void *address);
	bool bound;
	void *handle;
};

#define GC_REGISTER_LIBRARY(library) \
	__attribute__((section("gc_libraries"), used)) static struct gc_library *const registered_##library = &(library)

/* Fills in the addresses if the program has loaded the library, and keeps it loaded. Never loads it. */
bool gc_library_bind(struct gc_library *library);

/* The same for a copy of the library under another name, which holds `address`. */
bool gc_library_bind_at(struct gc_library *library, uintptr_t address);

/* The registered entry of exactly this name, or NULL. Takes no lock and allocates nothing. */
const struct gc_entry *gc_entry_named(const char *name, struct gc_library **library);

/* The library whose prefix this name has, if it is not an entry's. Takes no lock and allocates nothing. */
struct gc_library *gc_library_claiming(const char *name);
/* What the library exports under any name, or NULL, also if the program has not loaded it. Clears dlerror. */
void *gc_library_symbol(struct gc_library *library, const char *name);

/* The entry that the library exports at `address`, or NULL. Among aliases, `hint` is the start of the name wanted. */
const struct gc_entry *gc_entry_at(const struct gc_library *library, const void *address, const char *hint);

/* Whether `caller` is a later preload looking for its own target, which the wrapper would lead straight back to it. */
bool gc_would_loop(const struct gc_library *library, const struct gc_entry *entry, uintptr_t caller);

/*
 * What `name` means to the code at `caller` without gpucheck: a global definition, or else one among the caller's own
 * dependencies, which RTLD_LOCAL hides from everyone else.
 */
void *gc_symbol_for_caller(const char *name, uintptr_t caller);
