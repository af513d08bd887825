/* Most kernels do not run, but one whose PTX starts by trapping, or by following a pointer argument, faults as it
 * would. */
#include <string.h>

#include "image/ptx-lexer.h"
#include "sim/sim.h"

enum { FOLLOWED_REGISTERS = 32 };

struct holder {
	struct gc_ptx_lexer name;
	size_t parameter;
};

static bool is_named(const struct gc_ptx_lexer *word, const struct gc_ptx_lexer *name)
{
	return word->length == name->length && memcmp(word->token, name->token, name->length) == 0;
}

static struct holder *holder_named(struct holder *holders, size_t count, const struct gc_ptx_lexer *name)
{
	while (count--)
		if (name->length && is_named(&holders[count].name, name))
			return &holders[count];
	return NULL;
}

/* What the instruction copies, if that is all that it does. */
static struct holder *source_of(struct holder *holders, size_t count, const struct gc_ptx_instruction *step)
{
	if (gc_ptx_starts(&step->opcode, "ld.param"))
		return holder_named(holders, count, &step->address);
	if (gc_ptx_starts(&step->opcode, "cvta") ||
	    (gc_ptx_starts(&step->opcode, "or.") && gc_ptx_is(&step->operands[2], "0")))
		return holder_named(holders, count, &step->operands[1]);
	return NULL;
}

static uint8_t access_size(const struct gc_ptx_lexer *opcode)
{
	unsigned lanes = gc_ptx_contains(opcode, ".v4") ? 4 : 1 + gc_ptx_contains(opcode, ".v2");

	return lanes * (gc_ptx_contains(opcode, "64") ? 8 : gc_ptx_contains(opcode, "32") ? 4 : 1);
}

void sim_study_kernel(struct sim_function *function, const struct gc_kernel_info *info)
{
	struct gc_ptx_lexer lexer = gc_ptx_lex(info->body ? info->body : "", info->body_size);
	struct holder holders[FOLLOWED_REGISTERS];
	struct gc_ptx_instruction step;
	size_t count = 0;

	for (size_t i = 0; info->body && i < gc_min(info->parameter_count, GC_COUNT(function->access_sizes)); i++)
		if (info->parameters[i].size == sizeof(void *))
			holders[count++] = (struct holder){
				gc_ptx_lex(info->parameters[i].name, info->body - info->parameters[i].name), i
			};
	while (count < FOLLOWED_REGISTERS && gc_ptx_next_instruction(&lexer, &step) && !step.guard.length &&
	       !step.is_label && !gc_ptx_starts(&step.opcode, "bra") && !gc_ptx_starts(&step.opcode, "ret")) {
		const struct holder *address = holder_named(holders, count, &step.address);
		const struct holder *source = source_of(holders, count, &step);
		struct holder *overwritten = holder_named(holders, count, &step.operands[0]);

		function->traps |= gc_ptx_is(&step.opcode, "trap");
		if (source)
			holders[count++] = (struct holder){ step.operands[0], source->parameter };
		else if (address && gc_ptx_contains(&step.opcode, ".global") &&
			 !gc_ptx_contains(&step.opcode, "prefetch"))
			function->access_sizes[address->parameter] = access_size(&step.opcode);
		else if (overwritten && step.targets)
			overwritten->name.length = 0;
	}
}

/* The GPU maps whole 2 MiB pages, so freed memory beside a live allocation still works. */
bool sim_page_is_mapped(const struct sim_context *context, uint64_t address)
{
	enum { PAGE = 2 << 20 };
	const struct sim_memory *memory = sim_memory_at(address);

	if (memory)
		return sim_can_reach(context, memory);
	SIM_FOREACH(struct sim_memory, neighbour, SIM_MEMORY)
		if (neighbour->base / PAGE == address / PAGE &&
		    sim_bytes_at(neighbour->base) != (char *)neighbour->base)
			return true;
	return false;
}

static CUresult fault_of(const struct sim_function *function, const struct sim_context *context, void **parameters)
{
	int reads_pageable = 0;

	for (size_t i = 0; parameters && i < GC_COUNT(function->access_sizes); i++) {
		uint64_t address;

		if (!function->access_sizes[i])
			continue;
		memcpy(&address, parameters[i], sizeof(address));
		if (address % function->access_sizes[i])
			return CUDA_ERROR_MISALIGNED_ADDRESS;
		if (sim_page_is_mapped(context, address))
			continue;
		sim_cuDeviceGetAttribute(&reads_pageable, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
					 context->device->ordinal);
		if (!address || !reads_pageable)
			return CUDA_ERROR_ILLEGAL_ADDRESS;
	}
	return function->traps ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

void sim_run_kernel(const struct sim_function *function, struct sim_context *context, void **parameters)
{
	if (!context->root->coming_fault)
		context->root->coming_fault = fault_of(function, context->root, parameters);
}
