#include "base/trail.h"

#include "base/lock.h"
#include "base/memory.h"

enum { HINT_BITS = 16, TAG_BITS = 16, MOST_FORKS = 16, MOST_TRAILS = 16384 };

struct trail {
	struct gc_map_node node;
	const struct gc_stack *stack;
	const struct step *end;
	struct step {
		intptr_t offset;
		uintptr_t return_address;
	} steps[];
};

static struct gc_map trails = GC_EMPTY_MAP;

/*
 * A trail's address, above the low bits of its key as a tag. Keys are odd, so an empty hint matches none. The first key
 * is the stack pointer's, and where a trail turns out wrong, the word that was there instead leads to the next key.
 */
static uintptr_t hints[1 << HINT_BITS];

static uintptr_t *hint_for(uint64_t key)
{
	return &hints[key >> (64 - HINT_BITS)];
}

/* The program's frames, which a sanitizer must not take for ours. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t word_at(uintptr_t address)
{
	return *(const uintptr_t *)address;
}

const struct gc_stack *gc_trail_follow(uintptr_t base, uint64_t *key)
{
	for (int forks = 0; forks < MOST_FORKS; forks++) {
		uintptr_t hint = gc_load(*hint_for(*key));
		const struct trail *trail = (const struct trail *)(hint >> TAG_BITS);

		if (gc_unlikely((uint16_t)hint != (uint16_t)*key))
			break;

		/* Outwards, for each frame that matches shows that the next one is there to be read. */
		const struct step *step = trail->steps;
		while (gc_likely(word_at(base + step->offset) == step->return_address))
			if (++step == trail->end)
				return trail->stack;
		*key = gc_hash_word(*key, word_at(base + step->offset)) | 1;
	}
	return NULL;
}

void gc_trail_start(struct gc_trail_draft *draft, uintptr_t base)
{
	draft->base = base;
	draft->last_pointer = 0;
	draft->length = 0;
	draft->broken = false;
}

/* x86-64 keeps it at the top of the callee's frame. On aarch64 it may be anywhere in it, and signed. 0 if it is not. */
static uintptr_t find_saved(uintptr_t return_address, uintptr_t bottom, uintptr_t top)
{
	for (uintptr_t at = top - sizeof(uintptr_t); at >= bottom; at -= sizeof(uintptr_t))
		if (!((word_at(at) ^ return_address) << TAG_BITS))
			return at;
	return 0;
}

void gc_trail_extend(struct gc_trail_draft *draft, uintptr_t pointer, uintptr_t return_address)
{
	/* Further than this, the next frame may be on another stack, which can be gone by the next time. */
	enum { LARGEST_FRAME = 4 << 20 };
	uintptr_t bottom = draft->last_pointer;

	draft->last_pointer = pointer;
	if (draft->broken || !return_address || (!draft->length && pointer < draft->base))
		return;

	uintptr_t saved = pointer - bottom <= LARGEST_FRAME ? find_saved(return_address, bottom, pointer) : 0;
	draft->broken = !saved || draft->length == GC_TRAIL_MAX_LENGTH;
	if (!draft->broken)
		draft->offsets[draft->length++] = (int32_t)(saved - draft->base);
}

static const struct trail *intern(const struct gc_trail_draft *draft, const struct gc_stack *stack)
{
	uint64_t key = (uintptr_t)stack;

	for (size_t i = 0; i < draft->length; i++)
		key = gc_hash_word(gc_hash_word(key, draft->offsets[i]), word_at(draft->base + draft->offsets[i]));

	GC_LOCKED(GC_LOCK_STACKS);
	struct trail *trail = (struct trail *)gc_map_find(&trails, key | 1);
	if (trail || trails.count == MOST_TRAILS ||
	    !(trail = gc_zalloc(sizeof(*trail) + draft->length * sizeof(trail->steps[0]))))
		return trail;
	trail->stack = stack;
	trail->end = trail->steps + draft->length;
	for (size_t i = 0; i < draft->length; i++)
		trail->steps[i] = (struct step){ draft->offsets[i], word_at(draft->base + draft->offsets[i]) };
	gc_map_insert(&trails, &trail->node, key | 1);
	return trail;
}

void gc_trail_keep(const struct gc_trail_draft *draft, const struct gc_stack *stack, uint64_t key)
{
	uintptr_t trail = draft->broken || !draft->length ? 0 : (uintptr_t)intern(draft, stack);

	if (trail && !(trail >> (64 - TAG_BITS)))
		gc_store(*hint_for(key), trail << TAG_BITS | (uint16_t)key);
}
