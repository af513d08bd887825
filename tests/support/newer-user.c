/*
 * `newer-user lookup|dlsym NAME call|hold bug|correct` gets an entry point of newer-driver.c, and may call it and then
 * overrun an allocation. Built with LINKED, it calls that one directly instead.
 */
#include <dlfcn.h>
#include <string.h>

#include "sample.h"

typedef int entry_point(int, int, int, int, int, int, int, int, int);

static entry_point *find(const char *how, const char *name)
{
#ifdef LINKED
	extern entry_point LINKED;

	return LINKED;
#else
	void *address = NULL;

	if (strcmp(how, "dlsym") == 0)
		return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
	must(cuGetProcAddress(name, &address, 99000, 0, NULL));
	return address;
#endif
}

int main(int argc, char **argv)
{
	CUdeviceptr data;

	use_gpu(0);
	must(cuMemAlloc(&data, 256));

	entry_point *newer = find(argv[1], argv[2]);
	if (strcmp(argv[3], "call") == 0 && newer(1, 2, 3, 4, 5, 6, 7, 8, 9) != 45)
		return EXIT_FAILURE;
	cuMemsetD8(data, 0, strcmp(argv[4], "bug") == 0 ? 1 << 24 : 256);
	return cuMemFree(data);
}
