#include "report/location.h"

#include "base/map.h"
#include "base/text.h"
#include "report/frames.h"

static const char *const foreign_paths[] = {
	"*/site-packages/*",
	"*/dist-packages/*",
	"*/lib/python3*",
	"*/lib64/python3*",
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
	"python",   "python3*",		  "libpython*", "libffi*",   "libc.so*",   "libstdc++*",   "libtorch*",
	"libc10*",  "libcublas*",	  "libcudnn*",	"libcufft*", "libcurand*", "libcusolver*", "libcusparse*",
	"libnccl*", "__triton_launcher*", NULL,
};

static bool is_foreign_module(const char *path)
{
	return gc_matches_any(foreign_paths, path) || gc_matches_any(foreign_modules, gc_base_name(path));
}

const char *gc_frame_path(const json_object *frame)
{
	const char *file = gc_json_get_text(frame, "file");

	return file ? file : gc_json_get_text(frame, "module");
}

static json_object *first_own_frame(const json_object *stack)
{
	GC_JSON_FOREACH(frame, stack) {
		const char *module = gc_json_get_text(frame, "module");
		const char *file = gc_json_get_text(frame, "file");

		if (file && !gc_matches_any(foreign_paths, file) && !(module && is_foreign_module(module)))
			return frame;
	}
	return NULL;
}

json_object *gc_location_of(const json_object *finding)
{
	const json_object *stack = gc_json_get(finding, "stack");
	json_object *frame = first_own_frame(stack);

	if (!frame)
		frame = first_own_frame(gc_json_get(finding, "python_stack"));
	return frame || !gc_json_length(stack) ? frame : json_object_array_get_idx(stack, 0);
}

static uint64_t hash_subject(const json_object *finding)
{
	return gc_hash_text(gc_hash_text(0, gc_json_get_text(finding, "rule")), gc_json_get_text(finding, "kernel"));
}

uint64_t gc_site_key(const json_object *finding)
{
	const json_object *location = gc_location_of(finding);
	uint64_t key = gc_hash_text(hash_subject(finding), gc_json_get_text(finding, "severity"));

	key = gc_hash_word(gc_hash_text(key, gc_json_get_text(location, "file")), gc_json_get_number(location, "line"));
	return gc_hash_call_site(key, gc_json_get(finding, "stack"));
}

/* Baselines and code scanning keep these, so what goes into one must not change. */
uint64_t gc_fingerprint(const json_object *finding)
{
	const json_object *location = gc_location_of(finding);
	const char *path = gc_frame_path(location);

	return gc_hash_text(gc_hash_text(hash_subject(finding), path ? gc_base_name(path) : NULL),
			    gc_json_get_text(location, "function"));
}
