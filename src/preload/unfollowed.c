#include "preload/unfollowed.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/keep-errno.h"
#include "base/module.h"
#include "base/text.h"
#include "report/options.h"
#include "report/trouble.h"

/* Python's ctypes runs the first to find a library. The loader and Valgrind's tools load a program, preload and all. */
static const char *const harmless_static_programs[] = { "ldconfig*", "ld-*", "ld.so", "*-linux", NULL };

static const char *library = "";

__attribute__((constructor)) static void find_library(void)
{
	struct gc_module module;

	if (gc_module_at((uintptr_t)find_library, &module))
		library = module.name;
}

/* Read directly, since libelf cannot be loaded in the child of a vfork. */
static bool is_static(int fd)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	for (size_t i = 0; i < header.e_phnum; i++)
		if (pread(fd, &segment, sizeof(segment), (off_t)(header.e_phoff + i * sizeof(segment))) !=
			    sizeof(segment) ||
		    segment.p_type == PT_INTERP)
			return false;
	return true;
}

static const char *obstacle_in(int directory, const char *path, const struct stat *status)
{
	if ((status->st_mode & S_ISUID ? status->st_uid : geteuid()) != getuid() ||
	    (status->st_mode & S_ISGID ? status->st_gid : getegid()) != getgid())
		return "it runs with other privileges; start gpucheck inside it";
	if (*library == '/' && access(library, R_OK) != 0)
		return "its user cannot read libgpucheck.so; install gpucheck where every user can";

	int fd = gc_matches_any(harmless_static_programs, gc_base_name(path)) ?
			 -1 :
			 openat(directory, path, O_RDONLY | O_CLOEXEC);
	bool has_no_loader = fd >= 0 && is_static(fd);
	if (fd >= 0)
		close(fd);
	return has_no_loader ? "it is statically linked; what it starts is checked if it passes its environment on" :
			       NULL;
}

/* Returns whether there is such a program. */
static bool examine(int directory, const char *path)
{
	char message[2 * NAME_MAX];
	struct stat status;
	GC_KEEP_ERRNO;

	if (fstatat(directory, path, &status, 0) != 0 || !S_ISREG(status.st_mode) || !(status.st_mode & 0111))
		return false;

	const char *obstacle = obstacle_in(directory, path, &status);
	if (obstacle) {
		snprintf(message, sizeof(message), "%.*s could not be followed, because %s", NAME_MAX, path, obstacle);
		gc_link_for_run(GC_LINK_BLIND_SPOT, message);
	}
	return true;
}

void gc_name_if_unfollowed(int directory, const char *path)
{
	if (gc_options.run_dir)
		examine(directory, path);
}

void gc_name_if_unfollowed_on_path(const char *name)
{
	const char *directories = getenv("PATH");
	char path[PATH_MAX];

	if (!gc_options.run_dir || strchr(name, '/')) {
		gc_name_if_unfollowed(AT_FDCWD, name);
		return;
	}
	for (const char *rest = directories ? directories : "/bin:/usr/bin"; *rest; rest += *rest == ':') {
		int length = (int)strcspn(rest, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", length, rest, length ? "/" : "", name);
		if (examine(AT_FDCWD, path))
			return;
		rest += length;
	}
}
