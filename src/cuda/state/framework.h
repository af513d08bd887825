/* The words of the framework whose allocator gpucheck has seen at work, so that no rule has to know it. */
#pragma once

struct gc_framework {
	const char *block_noun;
	const char *wait_fix;
	const char *reuse_fix;
	const char *default_stream_fix; /* follows either of those, where the program's own kernel is on the default
					   stream */
	const char *upload_fix;
};

/* NULL for none. */
extern const struct gc_framework *gc_framework;
