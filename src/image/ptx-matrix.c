#include "image/ptx-matrix.h"

#include <string.h>

#include "image/ptx-lexer.h"

/* Beyond these, a kernel is given the benefit of the doubt. */
enum { MAX_LOCAL_REGISTERS = 256, MAX_PASSES = 8 };

struct local_register {
	uint64_t name;
	const char *block; /* the basic block that made it local */
};

struct analysis {
	struct local_register locals[MAX_LOCAL_REGISTERS];
	size_t count;
	const char *block;
	bool found;
};

static struct local_register *find_local(struct analysis *analysis, const struct gc_ptx_lexer *operand)
{
	uint64_t name = gc_ptx_hash(operand);

	for (size_t i = 0; i < analysis->count; i++)
		if (analysis->locals[i].name == name)
			return &analysis->locals[i];
	return NULL;
}

static void assign(struct analysis *analysis, const struct gc_ptx_lexer *target, bool local, bool conditional)
{
	struct local_register *known = find_local(analysis, target);

	if (local && !known && analysis->count < MAX_LOCAL_REGISTERS)
		analysis->locals[analysis->count++] = (struct local_register){ gc_ptx_hash(target), analysis->block };
	/* On another path it may still be local. */
	if (!local && known && !conditional && known->block == analysis->block)
		*known = analysis->locals[--analysis->count];
}

static void apply(struct analysis *analysis, const struct gc_ptx_instruction *instruction)
{
	const struct gc_ptx_lexer *opcode = &instruction->opcode;
	bool carries = gc_ptx_starts(opcode, "mov.") || gc_ptx_starts(opcode, "add.") || gc_ptx_starts(opcode, "selp.");
	bool local = gc_ptx_starts(opcode, "cvta.local");

	if (instruction->is_label)
		analysis->block = opcode->token;
	if (gc_ptx_starts(opcode, "wmma.load") || gc_ptx_starts(opcode, "wmma.store")) {
		analysis->found |= find_local(analysis, &instruction->address) != NULL;
		return;
	}
	for (size_t i = 1; carries && i < instruction->operand_count; i++)
		local |= find_local(analysis, &instruction->operands[i]) != NULL;
	if (instruction->targets)
		assign(analysis, &instruction->operands[0], local, instruction->guard.length);
	if (gc_ptx_starts(opcode, "bra"))
		analysis->block = opcode->token;
}

bool gc_ptx_matrix_on_local(const struct gc_kernel_info *kernel)
{
	struct analysis analysis = { .count = 0 };
	struct gc_ptx_instruction instruction;
	bool loops = memmem(kernel->body, kernel->body_size, "bra", strlen("bra"));

	if (!memmem(kernel->body, kernel->body_size, "wmma.", strlen("wmma.")))
		return false;
	/* A loop can carry an address back to an earlier line. */
	for (size_t pass = 0, before = SIZE_MAX; pass < (loops ? MAX_PASSES : 1) && before != analysis.count; pass++) {
		struct gc_ptx_lexer lexer = gc_ptx_lex(kernel->body, kernel->body_size);

		before = analysis.count;
		analysis.block = kernel->body;
		while (gc_ptx_next_instruction(&lexer, &instruction))
			apply(&analysis, &instruction);
	}
	return analysis.found;
}

bool gc_ptx_is_bare_trap(const struct gc_kernel_info *kernel)
{
	struct gc_ptx_lexer lexer = gc_ptx_lex(kernel->body, kernel->body_size);
	struct gc_ptx_instruction first;

	while (gc_ptx_next_instruction(&lexer, &first))
		if (!first.is_label)
			return gc_ptx_is(&first.opcode, "trap") && !first.guard.length;
	return false;
}
