#include "cuda/state/signature.h"

#include <stdlib.h>

#include "base/text.h"
#include "cuda/memory/history.h"
#include "image/parameter-types.h"

enum { WORD = sizeof(uint64_t) };

struct gc_signature *gc_signature_ask(CUfunction handle)
{
	size_t count = 0;
	size_t offset;
	size_t size;
	CUresult end;

	while ((end = GC_DRIVER(cuFuncGetParamInfo)(handle, count, &offset, &size)) == CUDA_SUCCESS &&
	       count < GC_MAX_PARAMETERS)
		count++;

	struct gc_signature *signature = gc_zalloc(sizeof(*signature) + count * sizeof(signature->parameters[0]));
	if (!signature || end != CUDA_ERROR_INVALID_VALUE)
		return signature;
	signature->known = true;
	signature->count = count;
	for (size_t i = 0; i < count; i++) {
		GC_DRIVER(cuFuncGetParamInfo)(handle, i, &offset, &size);
		signature->parameters[i] = (struct gc_parameter){ .offset = offset, .size = size };
		signature->packed_size = offset + size;
	}
	return signature;
}

/* Numba's names, for one, look like C++ but list other parameters than the kernel has. */
static struct gc_parameter_types trusted_types(const struct gc_signature *signature, const char *name)
{
	struct gc_parameter_types types = gc_parameter_types_of(name);
	bool matches = types.count == signature->count;

	for (size_t i = 0; matches && i < types.count; i++)
		matches = !types.items[i].pointers ||
			  (uint64_t)types.items[i].pointers * WORD == signature->parameters[i].size;
	if (!matches)
		types.count = 0;
	return types;
}

static void add_slot(struct gc_signature *signature, struct gc_slot slot)
{
	if (gc_reserve(&signature->slots, signature->slot_count, sizeof(slot)))
		signature->slots[signature->slot_count++] = slot;
}

static bool has_slot_in(const struct gc_signature *signature, size_t parameter)
{
	for (size_t i = 0; i < signature->slot_count; i++)
		if (signature->slots[i].parameter == parameter)
			return true;
	return false;
}

static void add_evidence(struct gc_signature *signature, const struct gc_parameter_types *types, bool in_structs)
{
	static const char *const numbers[] = { "long", "unsigned long", "long long", "unsigned long long", "double",
					       NULL };

	for (size_t i = 0; i < signature->count && signature->slot_count < GC_HISTORY_WORDS; i++) {
		const struct gc_parameter *parameter = &signature->parameters[i];
		bool is_number = types->count && gc_matches_any(numbers, types->items[i].text);

		/* A number may still be an address, but is less likely one than a word of no known type. */
		if ((parameter->size > WORD || is_number) != in_structs || parameter->offset % WORD ||
		    has_slot_in(signature, i))
			continue;
		for (size_t offset = 0; offset + WORD <= parameter->size && signature->slot_count < GC_HISTORY_WORDS;
		     offset += WORD)
			add_slot(signature, (struct gc_slot){ .parameter = i,
							      .offset = offset,
							      .in_struct = parameter->size > WORD });
	}
}

void gc_signature_find_slots(struct gc_signature *signature, const char *name, const bool *marked)
{
	struct gc_parameter_types types = trusted_types(signature, name);

	for (size_t i = 0; i < signature->count; i++) {
		struct gc_parameter_type type =
			types.count ? types.items[i] : (struct gc_parameter_type){ .alignment = 1 };

		if (!type.pointers)
			type.pointers = marked && marked[i] && signature->parameters[i].size == WORD;
		for (size_t j = 0; j < type.pointers; j++)
			add_slot(signature, (struct gc_slot){ .parameter = i,
							      .offset = j * WORD,
							      .misalignment = type.alignment - 1 });
	}
	/* NVIDIA's kernels take host addresses and stale pointers that they never follow. */
	signature->pointer_count = signature->from_nvidia ? 0 : signature->slot_count;
	if (signature->from_nvidia)
		signature->slot_count = gc_min(signature->slot_count, GC_HISTORY_WORDS);
	add_evidence(signature, &types, false);
	add_evidence(signature, &types, true);
	gc_parameter_types_free(&types);
}

void gc_signature_free(struct gc_signature *signature)
{
	if (signature)
		free(signature->slots);
	free(signature);
}

char *gc_slot_phrase(const struct gc_signature *signature, const char *name, struct gc_slot slot)
{
	struct gc_parameter_types types = trusted_types(signature, name);
	const struct gc_parameter_type *type = types.count ? &types.items[slot.parameter] : NULL;
	char *phrase = NULL;

	if (type && type->is_array && type->pointers)
		gc_append(&phrase, "element %d of ", slot.offset / WORD);
	else if (signature->parameters[slot.parameter].size > WORD)
		gc_append(&phrase, "the word at byte %u of ", slot.offset);
	gc_append(&phrase, "argument %u", slot.parameter);
	if (type)
		gc_append(&phrase, " (%s)", type->text);
	gc_parameter_types_free(&types);
	return phrase;
}
