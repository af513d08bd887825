#include "image/ptx-values.h"

static const struct gc_value unknown = { .amount = GC_AMOUNT_UNKNOWN };

/* A 64-bit parameter that is multiplied or compared is a number after all. */
static enum gc_amount amount_of(struct gc_value value)
{
	return value.words ? gc_max(value.amount, GC_AMOUNT_PARAMETER) : value.amount;
}

static struct gc_value mixed(enum gc_amount amount, struct gc_value a, struct gc_value b)
{
	return (struct gc_value){
		.amount = amount,
		.negative = a.negative || b.negative,
		.polled = a.polled || b.polled,
		.is_flag = a.is_flag || b.is_flag,
	};
}

static struct gc_value sum(struct gc_value a, struct gc_value b)
{
	struct gc_value result = mixed(gc_max(a.amount, b.amount), a, b);

	result.words = a.words | b.words;
	return result;
}

static struct gc_value product(struct gc_value a, struct gc_value b)
{
	return mixed(amount_of(a) && amount_of(b) ? gc_max(amount_of(a), amount_of(b)) : GC_AMOUNT_ZERO, a, b);
}

static struct gc_value either(struct gc_value a, struct gc_value b)
{
	struct gc_value result = sum(a, b);

	result.amount = a.amount == b.amount ? a.amount : GC_AMOUNT_UNKNOWN;
	return result;
}

/* Shifts, quotients and remainders of 0 are 0. */
static struct gc_value scaled(struct gc_value a, struct gc_value b)
{
	return product(a, mixed(gc_max(amount_of(b), GC_AMOUNT_CONSTANT), b, b));
}

static bool holds(const struct gc_ptx_lexer *opcode, int order)
{
	static const char *const when_less[] = { "setp.l", "setp.ne", NULL };
	static const char *const when_equal[] = { "setp.eq", "setp.le", "setp.ls", "setp.ge", "setp.hs", NULL };
	static const char *const when_greater[] = { "setp.g", "setp.h", "setp.ne", NULL };

	return gc_ptx_starts_any(opcode, order < 0 ? when_less : order ? when_greater : when_equal);
}

static int rank_of(struct gc_value value)
{
	return value.literal && value.negative ? -1 : (int)amount_of(value);
}

static struct gc_value comparison(const struct gc_ptx_lexer *opcode, struct gc_value a, struct gc_value b)
{
	bool for_equality = gc_ptx_starts(opcode, "setp.eq") || gc_ptx_starts(opcode, "setp.ne");
	bool both_known = amount_of(a) != GC_AMOUNT_UNKNOWN && amount_of(b) != GC_AMOUNT_UNKNOWN;
	struct gc_value result = unknown;

	/* A loop that compares two loaded values retries a compare-and-swap, and waits for nobody. */
	result.polled =
		(a.polled && amount_of(b) != GC_AMOUNT_UNKNOWN) || (b.polled && amount_of(a) != GC_AMOUNT_UNKNOWN);
	result.is_flag = for_equality && b.literal && !a.words && a.amount == GC_AMOUNT_PARAMETER;
	if (both_known && !result.is_flag && (rank_of(a) != rank_of(b) || !rank_of(a)))
		result.amount = holds(opcode, rank_of(a) - rank_of(b));
	return result;
}

static struct gc_value logic(const struct gc_ptx_lexer *opcode, struct gc_value a, struct gc_value b)
{
	bool is_or = gc_ptx_starts(opcode, "or.");

	if (gc_ptx_starts(opcode, "not."))
		return mixed(a.amount == GC_AMOUNT_UNKNOWN ? a.amount : !a.amount, a, a);
	if (!is_or && !gc_ptx_starts(opcode, "and."))
		return mixed(GC_AMOUNT_UNKNOWN, a, b);
	/* One true operand decides an `or`, and one false operand an `and`. */
	return mixed(a.amount == is_or || b.amount == is_or ? is_or : either(a, b).amount, a, b);
}

struct gc_value gc_ptx_compute(const struct gc_ptx_lexer *opcode, const struct gc_value *sources)
{
	static const char *const copies[] = { "mov.", "cvta.", "shfl.", NULL };
	static const char *const products[] = { "mul", "and.", "min.", NULL };
	static const char *const scalings[] = { "cvt.", "shl.", "shr.", "div.", "rem.", "bfe.", NULL };
	struct gc_value a = sources[0];
	struct gc_value b = sources[1];

	if (gc_ptx_starts_any(opcode, copies))
		return a;
	if (gc_ptx_starts(opcode, "setp."))
		return comparison(opcode, a, b);
	if (gc_ptx_contains(opcode, ".pred"))
		return logic(opcode, a, b);
	if (gc_ptx_starts(opcode, "add."))
		return sum(a, b);
	if (gc_ptx_starts(opcode, "or.") || gc_ptx_starts(opcode, "xor."))
		return mixed(gc_max(amount_of(a), amount_of(b)), a, b);
	if (gc_ptx_starts(opcode, "mad"))
		return sum(product(a, b), sources[2]);
	if (gc_ptx_starts(opcode, "selp."))
		return sources[2].amount == GC_AMOUNT_UNKNOWN || a.words || b.words ? either(a, b) :
										      sources[!sources[2].amount];
	if (gc_ptx_starts_any(opcode, products))
		return product(a, b);
	if (gc_ptx_starts_any(opcode, scalings))
		return scaled(a, gc_ptx_starts(opcode, "cvt.") ? a : b);
	if (gc_ptx_starts(opcode, "sub."))
		return sum(a, (struct gc_value){ .amount = amount_of(b), .negative = true, .polled = b.polled });
	return (struct gc_value){
		.amount = gc_ptx_starts(opcode, "neg.") ? amount_of(a) : GC_AMOUNT_UNKNOWN,
		.negative = gc_ptx_starts(opcode, "neg.") || gc_ptx_starts(opcode, "not."),
	};
}
