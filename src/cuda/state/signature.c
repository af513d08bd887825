#include "cuda/state/signature.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cuda/driver.h"
#include "report/coverage.h"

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
	/* Far from any real sum, and from that of entries that are all NULL. */
	signature->sum_of_entries = UINTPTR_MAX / 2;
	signature->count = count;
	for (size_t i = 0; i < count; i++) {
		GC_DRIVER(cuFuncGetParamInfo)(handle, i, &offset, &size);
		signature->parameters[i] = (struct gc_parameter){ .offset = offset, .size = size };
		signature->packed_size = offset + size;
	}
	return signature;
}

/* Numba's names, for one, look like C++ but list other parameters than the kernel has. */
struct gc_parameter_types gc_signature_types(const struct gc_signature *signature, const char *name)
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

void gc_signature_set_slot(struct gc_signature *signature, size_t number, struct gc_slot slot)
{
	slot.manner = (slot.manner & ((1 << GC_SLOT_SHIFT) - 1)) | gc_min(number, GC_UNKNOWN_SLOT) << GC_SLOT_SHIFT;
	/* In one piece, since other threads may be launching. */
	__atomic_store(&signature->slots[number], &slot, __ATOMIC_RELEASE);
}

void gc_signature_free(struct gc_signature *signature)
{
	if (signature)
		free(signature->parameters);
	free(signature);
}

char *gc_slot_phrase(const struct gc_signature *signature, const char *name, struct gc_slot slot)
{
	struct gc_parameter_types types = gc_signature_types(signature, name);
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
