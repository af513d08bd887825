/* From the loader's tables in memory, since a module's file may be gone and elfutils may be missing. */
#include "preload/imports.h"

#include <link.h>

#include "base/lock.h"
#include "base/text.h"

struct search {
	bool (*wanted)(const char *name);
	char *names;
	bool started;
};

struct tables {
	uintptr_t bias;
	uintptr_t values[DT_NUM];
};

/* The loader has already added the bias to these, unless they are in read-only memory. */
static const void *table(const struct tables *tables, int tag)
{
	return (const void *)(tables->values[tag] + (tables->values[tag] < tables->bias ? tables->bias : 0));
}

static void search_relocations(struct search *search, const struct tables *tables, int tag, int size_tag)
{
	const Elf64_Rela *relocations = table(tables, tag);
	const Elf64_Sym *symbols = table(tables, DT_SYMTAB);
	const char *strings = table(tables, DT_STRTAB);

	for (size_t i = 0; i < tables->values[size_tag] / sizeof(*relocations); i++) {
		const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];

		if (symbol->st_shndx == SHN_UNDEF && symbol->st_name && search->wanted(strings + symbol->st_name))
			gc_append(&search->names, "%s ", strings + symbol->st_name);
	}
}

static int search_module(struct dl_phdr_info *module, size_t size, void *argument)
{
	static _Atomic uint64_t loads_searched;
	struct search *search = argument;
	struct tables tables = { .bias = module->dlpi_addr };

	if (!search->started && atomic_exchange(&loads_searched, module->dlpi_adds) == module->dlpi_adds)
		return 1;
	search->started = true;
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const Elf64_Dyn *entry = (const Elf64_Dyn *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);

		for (; module->dlpi_phdr[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
			if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
				tables.values[entry->d_tag] = entry->d_un.d_val;
	}
	search_relocations(search, &tables, DT_JMPREL, DT_PLTRELSZ);
	search_relocations(search, &tables, DT_RELA, DT_RELASZ);
	return 0;
}

char *gc_new_imports(bool (*wanted)(const char *name))
{
	struct search search = { .wanted = wanted };

	gc_enter_loader();
	dl_iterate_phdr(search_module, &search);
	gc_leave_loader();
	return search.names;
}
