/*
 * What a PTX register holds in the first thread of the grid, where every index is 0, supposing that each number among
 * the parameters is large and positive. That is enough to tell `data[index]` from `data[offset + index]`.
 */
#pragma once

#include "image/ptx-lexer.h"

/* A sum has the later of its terms' amounts. For a predicate, 0 is false and a constant is true. */
enum gc_amount { GC_AMOUNT_ZERO, GC_AMOUNT_CONSTANT, GC_AMOUNT_PARAMETER, GC_AMOUNT_UNKNOWN };

struct gc_value {
	uint64_t words; /* a bit for each word of the parameters that it is, or is at some distance from */
	uint8_t amount; /* that distance, or the value itself if there are no such words */
	bool literal;
	bool negative; /* something was subtracted on the way to it */
	bool polled;   /* it comes from a load that sees other kernels' stores */
	bool is_flag;  /* a predicate that tests a parameter for one particular value */
};

/* The result of an instruction that only computes. `sources` has three values. */
struct gc_value gc_ptx_compute(const struct gc_ptx_lexer *opcode, const struct gc_value *sources);
