/*
 * A Python stack is known by a hash of its frames' addresses. Hashing all of them would cost as much as the rest of a
 * launch's checks, so a few are hashed first, and the table says how many more it took to reach the user's code.
 */
#include "report/python-lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/keep-errno.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/python.h"
#include "report/frame-table.h"

enum { FIRST_STEP = 3, OWN_FRAMES = 2, MOST_FRAMES = 64, MOST_PREFIXES = 1 << 17 };

/* The innermost frames of some stacks. */
struct prefix {
	struct gc_map_node node;
	const struct gc_stack *stack; /* NULL if more frames are needed */
	size_t more_frames;
};

struct line {
	struct gc_map_node node;
	struct gc_frame frame;
	bool is_own;
};

bool gc_has_no_python;
static bool has_python;

/* Written under GC_LOCK_STACKS. */
static struct gc_map prefixes = GC_EMPTY_MAP;
static struct gc_map lines = GC_EMPTY_MAP;

/* NULL for lack of memory. */
static const struct line *line_at(const struct gc_python_frame *place)
{
	GC_AUTOFREE char *file = gc_python_file(place);
	GC_AUTOFREE char *function = gc_python_function(place);
	int number = gc_python_line(place);
	uintptr_t key = gc_hash_text(gc_hash_text(number, file), function) | 1;
	GC_LOCKED(GC_LOCK_STACKS);
	struct line *line = (struct line *)gc_map_find(&lines, key);

	if (line || !file || !(line = gc_zalloc(sizeof(*line))))
		return line;
	line->frame = (struct gc_frame){ .function = gc_strdup(function), .file = gc_strdup(file), .line = number };
	line->is_own = !gc_is_foreign_path(file);
	gc_map_insert(&lines, &line->node, key);
	return line;
}

/* The three parts are one allocation. */
static struct prefix *new_prefix(const struct gc_stack *native, const struct gc_frame *const *frames, size_t depth)
{
	size_t native_size = sizeof(*native) + (native ? native->depth : 0) * sizeof(native->pcs[0]);
	size_t frames_size = depth * sizeof(const struct gc_frame *);
	struct prefix *prefix =
		gc_zalloc(sizeof(*prefix) + (depth ? native_size + sizeof(struct gc_python_lines) + frames_size : 0));

	if (!prefix || !depth)
		return prefix;

	struct gc_stack *stack = (struct gc_stack *)(prefix + 1);
	struct gc_python_lines *python = (struct gc_python_lines *)((char *)stack + native_size);
	if (native) {
		stack->depth = native->depth;
		memcpy(stack->pcs, native->pcs, native->depth * sizeof(native->pcs[0]));
	}
	python->depth = depth;
	memcpy(python->frames, frames, frames_size);
	stack->python = python;
	prefix->stack = stack;
	return prefix;
}

/* For the first `hashed` frames, which are all that there are if `is_whole`. NULL for lack of memory or of room. */
GC_COLD static const struct prefix *learn(const struct gc_stack *native, uintptr_t key, size_t hashed, bool is_whole)
{
	GC_KEEP_ERRNO;
	const struct gc_frame *frames[MOST_FRAMES];
	size_t depth = 0;
	size_t first_own = MOST_FRAMES;

	if (gc_load(prefixes.count) >= MOST_PREFIXES)
		return NULL;
	for (const void *frame = gc_python_innermost();
	     frame && depth < gc_min(gc_max(hashed, first_own + OWN_FRAMES), MOST_FRAMES); depth++) {
		struct gc_python_frame place;

		frame = gc_python_step(frame, &place);

		const struct line *line = line_at(&place);
		if (!line)
			return NULL;
		frames[depth] = &line->frame;
		if (line->is_own)
			first_own = gc_min(first_own, depth);
	}

	bool is_enough = is_whole || first_own < hashed || depth <= hashed;
	GC_LOCKED(GC_LOCK_STACKS);
	struct prefix *prefix = (struct prefix *)gc_map_find(&prefixes, key);
	if (prefix || !(prefix = new_prefix(native, frames, is_enough ? gc_min(depth, hashed) : 0)))
		return prefix;
	prefix->more_frames = is_enough ? 0 : depth - hashed;
	gc_map_insert(&prefixes, &prefix->node, key);
	return prefix;
}

GC_COLD static bool look_for_python(void)
{
	GC_KEEP_ERRNO;

	if (gc_locks_held)
		return false;

	bool found = gc_python_is_loaded();
	gc_store(has_python, found);
	gc_store(gc_has_no_python, !found);
	return found;
}

GC_HOT const struct gc_stack *gc_add_python_lines(const struct gc_stack *native)
{
	const void *frame = gc_load(has_python) || look_for_python() ? gc_python_innermost() : NULL;
	uint64_t hash = (uintptr_t)native * GC_HASH_MULTIPLIER;

	for (size_t step = FIRST_STEP, hashed = 0; frame && step;) {
		frame = gc_python_mix(frame, step, &hash);
		hashed += step;

		uintptr_t key = (hash + (frame ? 0 : 2)) | 1;
		const struct prefix *prefix = (const struct prefix *)gc_map_find(&prefixes, key);
		if (gc_unlikely(!prefix) && !(prefix = learn(native, key, hashed, !frame)))
			break;
		if (prefix->stack)
			return prefix->stack;
		step = prefix->more_frames;
	}
	return native;
}
