#include "image/ptx-matrix.h"

#include <string.h>

#include "base/map.h"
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

static uint64_t name_of(const struct gc_ptx_lexer *operand)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < operand->length; i++)
		hash = gc_hash_word(hash, (unsigned char)operand->token[i]);
	return hash;
}

static struct local_register *find_local(struct analysis *analysis, const struct gc_ptx_lexer *operand)
{
	uint64_t name = name_of(operand);

	for (size_t i = 0; i < analysis->count; i++)
		if (analysis->locals[i].name == name)
			return &analysis->locals[i];
	return NULL;
}

static void assign(struct analysis *analysis, const struct gc_ptx_lexer *target, bool local, bool conditional)
{
	struct local_register *known = find_local(analysis, target);

	if (local && !known && analysis->count < MAX_LOCAL_REGISTERS)
		analysis->locals[analysis->count++] = (struct local_register){ name_of(target), analysis->block };
	/* On another path it may still be local. */
	if (!local && known && !conditional && known->block == analysis->block)
		*known = analysis->locals[--analysis->count];
}

static void apply(struct analysis *analysis, const struct gc_ptx_instruction *instruction)
{
	const struct gc_ptx_lexer *opcode = &instruction->opcode;
	bool carries = gc_ptx_starts(opcode, "mov.") || gc_ptx_starts(opcode, "add.") || gc_ptx_starts(opcode, "selp.");
	bool local = gc_ptx_starts(opcode, "cvta.local");

	if (instruction->labelled)
		analysis->block = opcode->token;
	if (gc_ptx_starts(opcode, "wmma.load") || gc_ptx_starts(opcode, "wmma.store")) {
		analysis->found |= find_local(analysis, &instruction->address) != NULL;
		return;
	}
	for (size_t i = 1; carries && i < GC_COUNT(instruction->operands); i++)
		local |= find_local(analysis, &instruction->operands[i]) != NULL;
	if (instruction->operands[0].length && instruction->operands[0].token != instruction->address.token)
		assign(analysis, &instruction->operands[0], local, instruction->guarded);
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

	return gc_ptx_next_instruction(&lexer, &first) && gc_ptx_is(&first.opcode, "trap") && !first.guarded;
}
