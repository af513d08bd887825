/* How much was checked, and what could not be seen. */
#pragma once

#include "report/json.h"

/* One per thread, so that counting writes no shared cache line. */
struct gc_counters {
	uint64_t calls;
	uint64_t launches;
	struct gc_counters *next;
};

/* Only the owning thread may count. */
GC_INLINE void gc_count_at(uint64_t *counter)
{
#if defined(__x86_64__)
	/* A relaxed load and store, which compilers will not make one instruction. */
	__asm__("incq %0" : "+m"(*counter));
#else
	__atomic_store_n(counter, *counter + 1, __ATOMIC_RELAXED);
#endif
}
#define gc_count(counter) gc_count_at(&(counter))

/* The counters must last as long as the process. */
void gc_coverage_add_counters(struct gc_counters *counters);
/* Each distinct text is kept once. It says what is unseen and, where there is one, the remedy. */
GC_PRINTF(1) void gc_blind_spot(const char *format, ...);
/* If set, it is called before each save, for what cannot call gc_blind_spot when it happens. */
extern void (*gc_find_late_blind_spots)(void);

json_object *gc_coverage_json(void);
/* In a forked child, whose report counts only its own calls. */
void gc_coverage_restart(void);
