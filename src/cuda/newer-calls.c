#include "cuda/newer-calls.h"

#include <string.h>

#include "base/keep-errno.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cuda/driver.h"
#include "preload/imports.h"
#include "preload/tripwire.h"
#include "report/coverage.h"

static atomic_bool has_gap;

static void note_gap(const char *name)
{
	if (!atomic_exchange(&has_gap, true))
		gc_blind_spot(
			"the program uses a %s that is newer than this build, so findings that rest on a handle's "
			"history are notes; build gpucheck with newer CUDA headers",
			name);
}

static void look_at_tripwires(void)
{
	const char *name = gc_tripped();

	if (name)
		note_gap(name);
}

static bool driver_is_newer(void)
{
	int version = 0;

	GC_DRIVER(cuDriverGetVersion)(&version);
	return version > CUDA_VERSION;
}

static bool may_change_records(const char *name)
{
	size_t length = strcspn(name, "_");
	bool known_family = false;

	for (size_t i = 0; i < GC_API_COUNT; i++) {
		if (strncmp(gc_apis[i].name, name, length) != 0 || gc_apis[i].name[length])
			continue;
		if (gc_apis[i].tracked)
			return true;
		known_family = true;
	}
	/* A driver that is no newer has only undocumented calls beyond the headers. */
	return !known_family && !strstr(name, "Get") && driver_is_newer();
}

void *gc_watch_newer_call(const char *name, void *address)
{
	if (gc_locks_held || !may_change_records(name))
		return address;

	void *tripwire = gc_tripwire_for(name, address);
	gc_store(gc_find_late_blind_spots, look_at_tripwires);
	if (!tripwire)
		note_gap(name);
	return tripwire ? tripwire : address;
}

static bool is_unknown(const char *name)
{
	return gc_library_claiming(name) == &gc_driver;
}

/* Nothing stands between the program and what it is linked to, so that counts as used. */
static void look_at_imports(void)
{
	GC_AUTOFREE char *names = gc_new_imports(is_unknown);
	GC_KEEP_ERRNO;

	for (char *rest = names, *name; (name = strsep(&rest, " ")) && *name;)
		if (may_change_records(name) && gc_library_symbol(&gc_driver, name))
			note_gap(name);
}

bool gc_newer_call_was_used(void)
{
	look_at_tripwires();
	if (!has_gap && !gc_locks_held && driver_is_newer())
		look_at_imports();
	return has_gap;
}
