/*
 * A layer changes calls, for an option whose purpose is to change the run.
 *
 *   program -> [front] -> wrapper, hook and rules -> [replacement] -> driver
 *
 * It replaces entries of the table behind GC_DRIVER. So the rules see the program's own calls, made to the driver that
 * the layer pretends to be, and never see the calls that the layer makes. A layer that is not asked for is in no table,
 * and costs nothing. hooks/layers.c lists them.
 */
#pragma once

#include "cuda/driver.h"

/* The arrays have GC_API_COUNT entries. */
struct gc_layer {
	/* Returns whether the options ask for the layer, and if so prepares it. Runs once, before its first call. */
	bool (*start)(void);
	void *const *replacements; /* NULL for a call that it leaves alone */
	void **beneath;		   /* receives what it is to call: the next layer, or the driver */
	/* For calls that depend on who makes them: what a lookup gives in place of the wrapper. May be NULL. */
	void *const *fronts;
};

/* These two are weak, for the command links the rules without the layers. */

/* Takes the driver's own table to the one for GC_DRIVER. */
void *const *gc_apply_layers(void *const *table) __attribute__((weak, visibility("hidden")));
/* What to give a program that has looked `entry` up. */
void *gc_front_of(const struct gc_entry *entry) __attribute__((weak, visibility("hidden")));
