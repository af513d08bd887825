#include "cuda/state/module.h"

#include "cuda/driver-log.h"
#include "cuda/rules/launch-rules.h"

static void load(struct gc_call *call, enum gc_kind kind, void *handle_address, const void *address, const char *path)
{
	if (!gc_forward(call)) {
		gc_check_failed_load(call, address, path);
		return;
	}
	gc_module_loaded_from(call, kind, *(void **)handle_address, address, path);
	gc_driver_log_skip();
}

void hook_cuModuleLoad(struct gc_call *call, const struct cuModuleLoad_args *args)
{
	load(call, GC_KIND_CUmodule, args->module, NULL, args->fname);
}

void hook_cuModuleLoadData(struct gc_call *call, const struct cuModuleLoadData_args *args)
{
	load(call, GC_KIND_CUmodule, args->module, args->image, NULL);
}

void hook_cuModuleLoadDataEx(struct gc_call *call, const struct cuModuleLoadDataEx_args *args)
{
	load(call, GC_KIND_CUmodule, args->module, args->image, NULL);
}

void hook_cuModuleLoadFatBinary(struct gc_call *call, const struct cuModuleLoadFatBinary_args *args)
{
	load(call, GC_KIND_CUmodule, args->module, args->fatCubin, NULL);
}

void hook_cuLibraryLoadData(struct gc_call *call, const struct cuLibraryLoadData_args *args)
{
	load(call, GC_KIND_CUlibrary, args->library, args->code, NULL);
}

void hook_cuLibraryLoadFromFile(struct gc_call *call, const struct cuLibraryLoadFromFile_args *args)
{
	load(call, GC_KIND_CUlibrary, args->library, NULL, args->fileName);
}

void hook_cuLibraryGetModule(struct gc_call *call, const struct cuLibraryGetModule_args *args)
{
	if (gc_forward(call))
		gc_library_instantiated(call, *args->pMod, args->library);
	else
		gc_check_missing_code(call, gc_object_find(GC_KIND_CUlibrary, args->library), NULL, NULL);
}
