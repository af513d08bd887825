/* A library that links to the driver, for programs that do not. */
#include <cuda.h>
#include <dlfcn.h>

#include "support/plugin.h"

int plugin_local_symbol;

int plugin_init(void)
{
	return cuInit(0);
}

void *plugin_dlsym(void *handle, const char *name)
{
	void *volatile symbol = dlsym(handle, name);

	return symbol;
}

void *plugin_dlopen(const char *name)
{
	void *volatile handle = dlopen(name, RTLD_NOW);

	return handle;
}
