#include "cuda/state/signature.h"

#include <stdlib.h>
#include <string.h>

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

	if (!gc_load(gc_driver.exported[GC_API_cuFuncGetParamInfo]))
		gc_blind_spot("a driver older than CUDA 12.4 cannot list a kernel's parameters, so arguments are not "
			      "checked");

	struct gc_signature *signature = gc_zalloc(sizeof(*signature));
	if (!signature || end != CUDA_ERROR_INVALID_VALUE ||
	    !(signature->parameters = gc_zalloc((count + 1) * sizeof(*signature->parameters))))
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

struct slots {
	struct gc_slot *items;
	size_t count;
};

static void add_slot(struct slots *slots, struct gc_slot slot)
{
	if (gc_reserve(&slots->items, slots->count, sizeof(slot)))
		slots->items[slots->count++] = slot;
}

static bool has_slot_in(const struct slots *slots, size_t parameter)
{
	for (size_t i = 0; i < slots->count; i++)
		if (slots->items[i].parameter == parameter)
			return true;
	return false;
}

static void add_evidence(struct slots *slots, const struct gc_signature *signature,
			 const struct gc_parameter_types *types, bool in_structs)
{
	static const char *const numbers[] = { "long", "unsigned long", "long long", "unsigned long long", "double",
					       NULL };

	for (size_t i = 0; i < signature->count && slots->count < GC_HISTORY_WORDS; i++) {
		const struct gc_parameter *parameter = &signature->parameters[i];
		bool is_number = types->count && gc_matches_any(numbers, types->items[i].text);

		/* A number may still be an address, but is less likely one than a word of no known type. */
		if ((parameter->size > WORD || is_number) != in_structs || parameter->offset % WORD ||
		    has_slot_in(slots, i))
			continue;
		for (size_t offset = 0; offset + WORD <= parameter->size && slots->count < GC_HISTORY_WORDS;
		     offset += WORD)
			add_slot(slots, (struct gc_slot){ .parameter = i,
							  .offset = offset,
							  .in_struct = parameter->size > WORD });
	}
}

static void keep_slots(struct gc_signature **address, const struct slots *slots)
{
	size_t size = slots->count * sizeof(*slots->items);
	struct gc_signature *grown = size ? realloc(*address, sizeof(*grown) + size) : NULL;

	if (grown) {
		memcpy(grown->slots, slots->items, size);
		grown->slot_count = slots->count;
		grown->kept_pointer_count = gc_min(grown->pointer_count, GC_HISTORY_WORDS);
		*address = grown;
	} else {
		(*address)->pointer_count = 0;
	}
	free(slots->items);
}

void gc_signature_find_slots(struct gc_signature **address, const char *name, const bool *marked)
{
	struct gc_signature *signature = *address;
	struct slots *slots = &(struct slots){ 0 };
	struct gc_parameter_types types = trusted_types(signature, name);

	for (size_t i = 0; i < signature->count; i++) {
		struct gc_parameter_type type =
			types.count ? types.items[i] : (struct gc_parameter_type){ .alignment = 1 };

		if (!type.pointers)
			type.pointers = marked && marked[i] && signature->parameters[i].size == WORD;
		for (size_t j = 0; j < type.pointers; j++)
			add_slot(slots, (struct gc_slot){ .parameter = i,
							  .offset = j * WORD,
							  .misalignment = type.alignment - 1 });
	}
	/* NVIDIA's kernels take host addresses and stale pointers that they never follow. */
	signature->pointer_count = signature->from_nvidia ? 0 : slots->count;
	if (signature->from_nvidia)
		slots->count = gc_min(slots->count, GC_HISTORY_WORDS);
	add_evidence(slots, signature, &types, false);
	add_evidence(slots, signature, &types, true);
	gc_parameter_types_free(&types);
	keep_slots(address, slots);
}

void gc_signature_free(struct gc_signature *signature)
{
	if (signature)
		free(signature->parameters);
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
