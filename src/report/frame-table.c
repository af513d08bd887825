#include "report/frame-table.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/source.h"

static struct gc_map table = GC_EMPTY_MAP;
static bool takes_sources;

static const char *const foreign_paths[] = {
	"*/site-packages/*",
	"*/dist-packages/*",
	"*/lib/python3*",
	"*/lib64/python3*",
	"*/bin/pytest",
	"*/bin/py.test",
	"<*>",
	"/usr/include/*",
	"/usr/lib/*",
	"/usr/lib64/*",
	"/lib/*",
	"/lib64/*",
	"/usr/local/cuda*",
	"*/targets/*-linux/include/*",
	"*/torchinductor_*",
	"*/include/sycl/*",
	"*/include/CL/*",
	NULL,
};
static const char *const foreign_modules[] = {
	"python",	"python3*",	"libpython*", "libffi*",   "libc.so*",	  "libstdc++*",
	"libtorch*",	"libc10*",	"libcublas*", "libcudnn*", "libcufft*",	  "libcurand*",
	"libcusolver*", "libcusparse*", "libnccl*",   "libgomp*",  "libpthread*", "__triton_launcher*",
	NULL,
};

bool gc_is_foreign_path(const char *path)
{
	return gc_matches_any(foreign_paths, path);
}

bool gc_is_foreign_module(const char *path)
{
	return gc_is_foreign_path(path) || gc_matches_any(foreign_modules, gc_base_name(path));
}

const char *gc_frame_path(const json_object *frame)
{
	const char *file = gc_json_get_text(frame, "file");

	return file ? file : gc_json_get_text(frame, "module");
}

static bool is_own(const json_object *frame)
{
	const char *module = gc_json_get_text(frame, "module");

	return gc_frame_path(frame) && !gc_is_foreign_path(gc_json_get_text(frame, "file")) &&
	       !(module && gc_is_foreign_module(module));
}

static uint64_t hash_member(uint64_t hash, const json_object *frame, const char *key)
{
	return gc_hash_text(hash, gc_json_get_text(frame, key));
}

static uint64_t hash_place(const json_object *frame)
{
	/* By line where possible, since the compiler may have unrolled or inlined one call into several. */
	if (gc_json_get_text(frame, "file"))
		return gc_hash_word(hash_member(0, frame, "file"), gc_json_get_number(frame, "line"));
	return hash_member(hash_member(0, frame, "module"), frame, "offset");
}

static struct gc_shared_frame *add(const struct gc_shared_frame *draft, uintptr_t key)
{
	struct gc_shared_frame *shared = gc_zalloc(sizeof(*shared));

	if (!shared)
		return NULL;
	*shared = *draft;
	shared->json = gc_json_copy(draft->json);
	shared->is_own = is_own(draft->json);

	const char *source = takes_sources && shared->is_own ? gc_source_line(gc_json_get_text(draft->json, "file"),
									      gc_json_get_number(draft->json, "line")) :
							       NULL;
	if (source)
		gc_json_set(shared->json, "source", gc_json_text(source));
	if (shared->json)
		json_object_set_userdata(shared->json, shared, NULL);
	gc_map_insert(&table, &shared->node, key);
	return shared;
}

void gc_frames_take_sources(void)
{
	takes_sources = true;
}

struct gc_shared_frame *gc_shared_frame(json_object *frame)
{
	static struct gc_shared_frame blank;

	if (!json_object_is_type(frame, json_type_object))
		return &blank;
	if (json_object_get_userdata(frame))
		return json_object_get_userdata(frame);

	struct gc_shared_frame draft = {
		.json = frame,
		.names = hash_member(hash_member(hash_member(0, frame, "function"), frame, "file"), frame, "module"),
		.place = hash_place(frame),
	};
	uintptr_t key =
		hash_member(hash_member(gc_hash_word(draft.names, draft.place), frame, "offset"), frame, "source") | 1;
	struct gc_shared_frame *shared = (struct gc_shared_frame *)gc_map_find(&table, key);
	return shared || (shared = add(&draft, key)) ? shared : &blank;
}

bool gc_is_stack_name(const char *key)
{
	return gc_ends_with(key, "stack");
}

typedef json_object *frame_mapper(json_object *frame, json_object *list);

static json_object *map_frames(json_object *value, bool is_stack, frame_mapper *map, json_object *list)
{
	json_object *copy;

	if (json_object_is_type(value, json_type_object)) {
		copy = json_object_new_object();
		GC_JSON_MEMBERS(member, value)
			gc_json_set(
				copy, gc_json_key(member),
				map_frames(gc_json_value(member), gc_is_stack_name(gc_json_key(member)), map, list));
	} else if (json_object_is_type(value, json_type_array)) {
		copy = json_object_new_array_ext((int)gc_max(gc_json_length(value), 1));
		GC_JSON_FOREACH(item, value)
			gc_json_push(copy, is_stack ? map(item, list) : map_frames(item, false, map, list));
	} else {
		copy = json_object_get(value);
	}
	return copy;
}

static json_object *pack(json_object *frame, json_object *list)
{
	struct gc_shared_frame *shared = gc_shared_frame(frame);

	if (shared->is_own)
		return json_object_get(frame);
	if (shared->index >= gc_json_length(list) || json_object_array_get_idx(list, shared->index) != shared->json) {
		shared->index = gc_json_length(list);
		gc_json_push(list, json_object_get(shared->json));
	}
	return json_object_new_uint64(shared->index);
}

static json_object *share(json_object *frame, json_object *list)
{
	if (json_object_is_type(frame, json_type_int) && json_object_get_uint64(frame) < gc_json_length(list))
		frame = json_object_array_get_idx(list, json_object_get_uint64(frame));
	return json_object_get(gc_shared_frame(frame)->json);
}

json_object *gc_pack_frames(json_object *value, json_object *list)
{
	return map_frames(value, false, pack, list);
}

json_object *gc_share_frames(json_object *value, json_object *list)
{
	return map_frames(value, false, share, list);
}
