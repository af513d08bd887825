#include "preload/tripwire.h"

#include "base/lock.h"
#include "base/memory.h"

/* In tripwire-entry.S. */
#pragma GCC visibility push(hidden)
extern const char gc_tripwire_code[GC_TRIPWIRE_COUNT][GC_TRIPWIRE_SIZE];
extern void *gc_tripwire_targets[GC_TRIPWIRE_COUNT];
extern bool gc_tripwire_flags[GC_TRIPWIRE_COUNT];
#pragma GCC visibility pop

static char *names[GC_TRIPWIRE_COUNT];
static size_t count;

void *gc_tripwire_for(const char *name, void *target)
{
	GC_LOCKED(GC_LOCK_THREADS);
	size_t index = 0;

	while (index < count && gc_tripwire_targets[index] != target)
		index++;
	if (index == GC_TRIPWIRE_COUNT || (index == count && !(names[index] = gc_strdup(name))))
		return NULL;
	if (index == count) {
		gc_tripwire_targets[index] = target;
		gc_store(count, count + 1);
	}
	return (void *)gc_tripwire_code[index];
}

const char *gc_tripped(void)
{
	for (size_t i = 0, known = gc_load(count); i < known; i++)
		if (gc_load(gc_tripwire_flags[i]))
			return names[i];
	return NULL;
}
