#include "report/stderr.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/keep-errno.h"
#include "base/map.h"

static _Atomic pid_t owner;
static _Atomic uint64_t first_file;
static _Atomic uint64_t chosen_file;

/* 0 if the descriptor is closed. */
static uint64_t current_file(void)
{
	struct stat status;
	GC_KEEP_ERRNO;

	return fstat(STDERR_FILENO, &status) == 0 ? gc_hash_word(gc_hash_word(1, status.st_dev), status.st_ino) : 0;
}

void gc_stderr_start(void)
{
	first_file = current_file();
	gc_stderr_restart();
}

void gc_stderr_restart(void)
{
	owner = getpid();
}

void gc_stderr_redirected(void)
{
	/* The child of a vfork has descriptors of its own, but its parent's memory. */
	if (getpid() == owner)
		chosen_file = current_file();
}

void gc_write_stderr(const char *text, size_t size)
{
	uint64_t file = current_file();

	if (!owner || file == first_file || file == chosen_file)
		gc_write_all(STDERR_FILENO, text, size);
}
