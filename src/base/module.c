#include "base/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/lock.h"
#include "base/memory.h"
#include "base/text.h"

static int for_each_module(int (*visit)(struct dl_phdr_info *info, size_t size, void *argument), void *argument)
{
	gc_enter_loader();

	int result = dl_iterate_phdr(visit, argument);
	gc_leave_loader();
	return result;
}

struct search {
	uintptr_t address;
	struct gc_module *module;
};

static int search_segments(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct search *search = argument;

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || search->address - start >= segment->p_memsz)
			continue;
		*search->module = (struct gc_module){
			.name = info->dlpi_name,
			.bias = info->dlpi_addr,
			.segment_start = start,
			.segment_end = start + segment->p_memsz,
			.writable = segment->p_flags & PF_W,
		};
		return 1;
	}
	return 0;
}

bool gc_module_at(uintptr_t address, struct gc_module *module)
{
	return for_each_module(search_segments, &(struct search){ address, module });
}

bool gc_same_module(uintptr_t a, uintptr_t b)
{
	struct gc_module first;
	struct gc_module second;

	return gc_module_at(a, &first) && gc_module_at(b, &second) && first.bias == second.bias;
}

char *gc_module_path(const struct gc_module *module)
{
	/* If the loader was run as a command, it is the executable, and has no AT_BASE. */
	const char *program = getauxval(AT_BASE) ? "/proc/self/exe" : program_invocation_name;
	const char *name = *module->name ? module->name : program;
	char *path = *module->name == '/' ? NULL : realpath(name, NULL);

	return path ? path : gc_strdup(name);
}

struct name_search {
	const char *const *patterns;
	uintptr_t found;
};

static int match_name(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct name_search *search = argument;

	if (!gc_matches_any(search->patterns, gc_base_name(info->dlpi_name)))
		return 0;
	for (size_t i = 0; i < info->dlpi_phnum && !search->found; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD)
			search->found = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
	return 1;
}

uintptr_t gc_module_find(const char *const *patterns)
{
	struct name_search search = { .patterns = patterns };

	for_each_module(match_name, &search);
	return search.found;
}

bool gc_module_matches(uintptr_t address, const char *const *patterns)
{
	struct gc_module module;

	return gc_module_at(address, &module) && gc_matches_any(patterns, gc_base_name(module.name));
}

void *gc_module_open(uintptr_t address)
{
	struct gc_module module;

	return gc_module_at(address, &module) && *module.name ? dlopen(module.name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static int read_unloads(struct dl_phdr_info *info, size_t size, void *unloads)
{
	*(uint64_t *)unloads = info->dlpi_subs;
	return 1;
}

uint64_t gc_module_unloads(void)
{
	uint64_t unloads = 0;

	for_each_module(read_unloads, &unloads);
	return unloads;
}
