#include "base/trail.h"

#include "base/lock.h"
#include "base/memory.h"

enum { HINT_BITS = 13, TAG_SHIFT = 48, MOST_FORKS = 16, MOST_TRAILS = 4096 };

struct trail {
	struct gc_map_node node;
	const struct gc_stack *stack;
	size_t length;
	struct step {
		uintptr_t offset;
		uintptr_t return_address;
	} steps[];
};

static struct gc_map trails = GC_EMPTY_MAP;

/*
 * A trail's address, under a tag from its key. The first key is the stack pointer's, and where a trail turns out wrong,
 * the word that was there instead leads to the next key.
 */
static uintptr_t hints[1 << HINT_BITS];

static uintptr_t *hint_for(uint64_t key)
{
	return &hints[key >> (TAG_SHIFT - HINT_BITS) & (GC_COUNT(hints) - 1)];
}

/* The program's frames, which a sanitizer must not take for ours. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t word_below(uintptr_t address)
{
	return ((const uintptr_t *)address)[-1];
}

const struct gc_stack *gc_trail_follow(uintptr_t base, uint64_t *vacancy)
{
	uint64_t key = base * GC_HASH_MULTIPLIER;

	for (int forks = 0; forks < MOST_FORKS; forks++) {
		uintptr_t hint = gc_load(*hint_for(key));
		const struct trail *trail = (const struct trail *)(hint & ((UINT64_C(1) << TAG_SHIFT) - 1));
		size_t i = 0;

		if (!trail || (hint ^ key) >> TAG_SHIFT)
			break;
		/* Outwards, for each frame that matches shows that the next one is there to be read. */
		while (i < trail->length && word_below(base + trail->steps[i].offset) == trail->steps[i].return_address)
			i++;
		if (i == trail->length)
			return trail->stack;
		key = gc_hash_word(key, word_below(base + trail->steps[i].offset)) * GC_HASH_MULTIPLIER;
	}
	*vacancy = key;
	return NULL;
}

void gc_trail_start(struct gc_trail_draft *draft, uintptr_t base)
{
	draft->base = base;
	draft->length = 0;
	draft->broken = false;
}

void gc_trail_extend(struct gc_trail_draft *draft, uintptr_t pointer, uintptr_t return_address)
{
	/* Further than this, the next frame may be on another stack, which can be gone by the next time. */
	enum { LARGEST_FRAME = 4 << 20 };
	uintptr_t last = draft->base + (draft->length ? draft->offsets[draft->length - 1] : 0);

	if (draft->broken || !return_address || (!draft->length && pointer < draft->base))
		return;
	/* x86-64 keeps it just below the caller's stack, except after a signal. On aarch64 this makes no trails. */
	draft->broken = pointer - last > LARGEST_FRAME || draft->length == GC_TRAIL_MAX_LENGTH ||
			word_below(pointer) != return_address;
	if (!draft->broken)
		draft->offsets[draft->length++] = pointer - draft->base;
}

static const struct trail *intern(const struct gc_trail_draft *draft, const struct gc_stack *stack)
{
	uint64_t key = (uintptr_t)stack;

	for (size_t i = 0; i < draft->length; i++)
		key = gc_hash_word(gc_hash_word(key, draft->offsets[i]), word_below(draft->base + draft->offsets[i]));

	GC_LOCKED(GC_LOCK_STACKS);
	struct trail *trail = (struct trail *)gc_map_find(&trails, key | 1);
	if (trail || trails.count == MOST_TRAILS ||
	    !(trail = gc_zalloc(sizeof(*trail) + draft->length * sizeof(trail->steps[0]))))
		return trail;
	trail->stack = stack;
	trail->length = draft->length;
	for (size_t i = 0; i < draft->length; i++)
		trail->steps[i] = (struct step){ draft->offsets[i], word_below(draft->base + draft->offsets[i]) };
	gc_map_insert(&trails, &trail->node, key | 1);
	return trail;
}

void gc_trail_keep(const struct gc_trail_draft *draft, const struct gc_stack *stack, uint64_t vacancy)
{
	uintptr_t trail = draft->broken || !draft->length ? 0 : (uintptr_t)intern(draft, stack);

	if (trail && !(trail >> TAG_SHIFT))
		gc_store(*hint_for(vacancy), vacancy >> TAG_SHIFT << TAG_SHIFT | trail);
}
