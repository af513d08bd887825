/*
 * One object for each distinct frame. Findings have a hundred frames each and nearly all of them in common, so sharing
 * them is what lets thousands of findings fit in memory, and what is worked out about a frame is worked out once.
 * Nothing may change a shared frame. The caller serializes these calls, and any use of what they return.
 */
#pragma once

#include "base/map.h"
#include "report/json.h"

struct gc_shared_frame {
	struct gc_map_node node;
	json_object *json;
	bool is_own;	/* the user's code, not a framework's or the system's */
	uint64_t names; /* a hash of its function, file and module */
	uint64_t place; /* a hash of its source line, or else of its address in its module */
	size_t index;	/* in the list that it was last packed into */
};

/* From now on, a new frame of the user's gains the text of its line, as "source". */
void gc_frames_take_sources(void);
/* The record of the frame that equals this one. It is blank for what is not a frame, or for lack of memory. */
struct gc_shared_frame *gc_shared_frame(json_object *frame);

/* Whether this file, which may be NULL, is the system's or a framework's. Any thread may ask. */
bool gc_is_foreign_path(const char *path);
/* The same for a program or a shared object, which its name may also give away. */
bool gc_is_foreign_module(const char *path);
/* Whether a member of this name is an array of frames. */
bool gc_is_stack_name(const char *key);
/* Its source file, or else its module, or NULL. */
const char *gc_frame_path(const json_object *frame);

/*
 * These copy a finding, or a part of one, and change each of its stacks. Packing replaces the frames that are not the
 * user's by their indexes in `list`, which it extends. Sharing undoes that, and needs no list if nothing was packed.
 */
json_object *gc_pack_frames(json_object *value, json_object *list);
json_object *gc_share_frames(json_object *value, json_object *list);
