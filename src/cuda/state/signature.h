/* A function's parameters, and where pointers are or may be among them. Fixed for the function's life. */
#pragma once

#include "cuda/headers.h"
#include "image/kernel-info.h"

struct gc_parameter {
	uint16_t offset;
	uint16_t size;
};

/* Eight bytes of the arguments. */
struct gc_slot {
	uint16_t parameter;
	uint16_t offset;       /* within the parameter */
	uint16_t misalignment; /* bits that must be 0 in a pointer of its type */
	bool in_struct;
};

struct gc_signature {
	size_t count;
	/* The slots start with those known to be pointers. A few of unknown type follow, as evidence for a fault. */
	uint32_t pointer_count;
	size_t kept_pointer_count; /* as many of them as a launch's history has room for */
	size_t slot_count;

	bool known; /* the driver told the parameters */
	bool from_nvidia;
	bool maybe_jitted;
	bool launched; /* the checks for a first launch have run */
	uint32_t packed_size;
	uint64_t targets_without_code; /* see rules/targets.c */
	struct gc_parameter *parameters;
	struct gc_slot slots[];
};

/* Asks the driver for the layout. It has no slots yet. NULL for lack of memory. */
struct gc_signature *gc_signature_ask(CUfunction handle);
/* `marked` says which parameters the image marks as pointers, or is NULL. The signature may move. */
void gc_signature_find_slots(struct gc_signature **signature, const char *name, const bool *marked);
void gc_signature_free(struct gc_signature *signature);

/* Such as "argument 2 (float const*)" or "element 1 of argument 3 (std::array<char*, 2ul>)", on the heap. */
char *gc_slot_phrase(const struct gc_signature *signature, const char *name, struct gc_slot slot);
