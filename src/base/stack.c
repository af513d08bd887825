#include "base/stack.h"

#include <string.h>
#include <unwind.h>

#include "base/keep-errno.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/trail.h"

/* Defined by the linker. */
extern const char gc_image_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char gc_code_end[] __asm__("__etext") __attribute__((visibility("hidden")));

struct walk {
	size_t most;
	size_t depth;
	uint64_t hash;
	uintptr_t pcs[GC_STACK_MAX_DEPTH];
	struct gc_trail_draft trail;
};

static struct gc_map stacks = GC_EMPTY_MAP;

bool gc_is_own_code(uintptr_t address)
{
	return address >= (uintptr_t)gc_image_start && address < (uintptr_t)gc_code_end;
}

/* A private copy of libgcc's unwinder: backtrace() would load libgcc_s.so into the program. */
GC_INLINE void for_each_frame(_Unwind_Trace_Fn visit, void *argument)
{
	gc_enter_loader();
	_Unwind_Backtrace(visit, argument);
	gc_leave_loader();
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
	struct walk *walk = argument;
	uintptr_t return_address = _Unwind_GetIP(context);

	gc_trail_extend(&walk->trail, _Unwind_GetCFA(context), return_address);
	if (return_address && !gc_is_own_code(return_address)) {
		walk->pcs[walk->depth++] = return_address - 1;
		walk->hash = gc_hash_word(walk->hash, return_address);
	}
	return walk->depth < walk->most ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static const struct gc_stack *intern(const struct walk *walk, uintptr_t key)
{
	GC_LOCKED(GC_LOCK_STACKS);
	struct gc_stack *stack = (struct gc_stack *)gc_map_find(&stacks, key);
	size_t size = walk->depth * sizeof(walk->pcs[0]);

	if (stack || !(stack = gc_zalloc(sizeof(*stack) + size)))
		return stack;
	stack->depth = walk->depth;
	memcpy(stack->pcs, walk->pcs, size);
	gc_map_insert(&stacks, &stack->node, key);
	return stack;
}

GC_OUT_OF_LINE static const struct gc_stack *unwind(uintptr_t base, uint64_t trail_key, size_t most)
{
	struct walk walk;

	walk.most = most;
	walk.depth = walk.hash = 0;
	gc_trail_start(&walk.trail, base);
	for_each_frame(add_frame, &walk);

	uintptr_t key = walk.hash | 1;
	const struct gc_stack *stack = (const struct gc_stack *)gc_map_find(&stacks, key);
	if (stack || (stack = intern(&walk, key)))
		gc_trail_keep(&walk.trail, stack, trail_key);
	return stack;
}

const struct gc_stack *gc_stack_here(void)
{
	uintptr_t base = (uintptr_t)__builtin_dwarf_cfa();
	uint64_t key = (base + 1) * GC_HASH_MULTIPLIER;
	const struct gc_stack *stack = gc_trail_follow(base, &key);

	return stack ? stack : unwind(base, key, GC_STACK_MAX_DEPTH);
}

GC_COLD static const struct gc_stack *unwind_top(uintptr_t frame, uint64_t key,
						 size_t (*depth_for)(const struct gc_stack *whole))
{
	GC_KEEP_ERRNO;
	const struct gc_stack *whole = gc_stack_here();

	return whole ? unwind(frame, key, gc_min(depth_for(whole), GC_STACK_MAX_DEPTH)) : NULL;
}

const struct gc_stack *gc_stack_top(uintptr_t frame, size_t (*depth_for)(const struct gc_stack *whole))
{
	/* Stack pointers are aligned, so these keys stay apart from those of whole stacks. */
	uint64_t key = (frame + 3) * GC_HASH_MULTIPLIER;
	const struct gc_stack *stack = gc_trail_follow(frame, &key);

	return gc_likely(stack) ? stack : unwind_top(frame, key, depth_for);
}

/* The unwinder gives each frame's bottom, so a frame's top comes with the next one. */
struct frame_search {
	uintptr_t address;
	uintptr_t inner_function;
	struct gc_activation found;
};

static _Unwind_Reason_Code find_frame(struct _Unwind_Context *context, void *argument)
{
	struct frame_search *search = argument;

	if (search->address < _Unwind_GetCFA(context)) {
		search->found = (struct gc_activation){ search->inner_function, _Unwind_GetCFA(context),
							_Unwind_GetIP(context) };
		return _URC_END_OF_STACK;
	}
	search->inner_function = _Unwind_GetRegionStart(context);
	return _URC_NO_REASON;
}

static struct gc_activation frame_at(uintptr_t address)
{
	struct frame_search search = { .address = address };

	for_each_frame(find_frame, &search);
	return search.found;
}

bool gc_activation_holding(uintptr_t address, struct gc_activation *activation)
{
	*activation = frame_at(address);
	return activation->function;
}

bool gc_activation_is_live(const struct gc_activation *activation, bool (*are_known_to_differ)(uintptr_t, uintptr_t))
{
	/* Further away than this, the thread may be on another stack, such as a coroutine's. */
	enum { SAME_STACK_DISTANCE = 64 << 10 };
	struct gc_activation now = frame_at(activation->top - 1);

	if (!now.top || now.top - activation->top > SAME_STACK_DISTANCE)
		return true;
	return now.top == activation->top &&
	       (now.function == activation->function || (now.return_address == activation->return_address &&
							 !are_known_to_differ(now.function, activation->function)));
}

static _Unwind_Reason_Code stop_at(struct _Unwind_Context *context, void *argument)
{
	uintptr_t *function = argument;

	if (_Unwind_GetRegionStart(context) != *function)
		return _URC_NO_REASON;
	*function = 0;
	return _URC_END_OF_STACK;
}

bool gc_is_called_from(const void *function)
{
	uintptr_t sought = (uintptr_t)function;

	for_each_frame(stop_at, &sought);
	return !sought;
}
