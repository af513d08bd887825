#include "cuda/cupti-library.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

static void *open_in(const char *root, const char *directory, int flags)
{
	static const char *const names[] = { "libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8", "libcupti.so" };
	void *handle = NULL;

	for (size_t i = 0; root && !handle && i < GC_COUNT(names); i++) {
		GC_AUTOFREE char *path = gc_format("%s%s%s", root, directory, names[i]);

		handle = path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags) : NULL;
	}
	return handle;
}

void *gc_open_cupti(void)
{
	static const char *const directories[] = { "/lib64/", "/lib/", "/extras/CUPTI/lib64/" };
	const char *roots[] = { getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"), "/usr/local/cuda" };
	/* The program's own copy first, since two in one process do not work. */
	void *handle = open_in("", "", RTLD_NOLOAD);

	if (!handle)
		handle = open_in("", "", 0);
	for (size_t i = 0; !handle && i < GC_COUNT(roots) * GC_COUNT(directories); i++)
		handle = open_in(roots[i / GC_COUNT(directories)], directories[i % GC_COUNT(directories)], 0);
	dlerror();
	return handle;
}
