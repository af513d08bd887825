/* What is known of how an operation uses an address: a set of these bits. */
#pragma once

#include "base/compiler.h"

typedef uint16_t gc_manner;

enum {
	/* Known to be a pointer. Otherwise it is only a word that has so far always looked like one. */
	GC_IS_POINTER = 1 << 0,
	GC_IN_STRUCT = 1 << 1,
	GC_IS_START = 1 << 2,	/* the kernel follows it upwards, so it is not the end of the block before */
	GC_MAY_BE_END = 1 << 3, /* an earlier parameter has its type, as with (begin, end) */

	GC_MAY_WRITE = 1 << 4, /* nothing speaks against it, so the first use of a new block is a write */
	GC_WRITES = 1 << 5,
	GC_UNTOUCHED = 1 << 6, /* as far as races go: the kernel ignores it, or waits for others by itself */

	/* Where. With none of these, the kernel's code is not known. */
	GC_IS_RANGE = 1 << 7,	    /* a copy's or a fill's, whose size is known */
	GC_AT_START = 1 << 8,	    /* it uses the very address */
	GC_AT_OFFSET = 1 << 9,	    /* it uses some other part of the block */
	GC_HAS_GAPS = GC_AT_OFFSET, /* with GC_IS_RANGE: the size is only that of the first of its rows */

	/* Only in a block's record of a use. */
	GC_FIRST_USE = 1 << 10,
	GC_EARLIER_LIFE = 1 << 11, /* of the pool block that had the memory before */

	/* The top bits are the number of the slot in the kernel's signature, or the highest if that does not fit. */
	GC_SLOT_SHIFT = 12,
	GC_UNKNOWN_SLOT = 15,
};

static inline unsigned gc_slot_number(gc_manner manner)
{
	return manner >> GC_SLOT_SHIFT;
}
