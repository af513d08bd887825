#include "base/probe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static bool under_valgrind;

__attribute__((constructor)) static void look_for_valgrind(void)
{
	const char *preloads = getenv("LD_PRELOAD");

	under_valgrind = preloads && strstr(preloads, "vgpreload_");
}

bool gc_under_valgrind(void)
{
	return under_valgrind;
}

/*
 * The kernel reads the new signal mask before it refuses the invalid operation, and no sandbox forbids that call. But
 * Valgrind would blame the program for the mask's uninitialized bytes, whereas it does not look at what is read as if
 * from another process.
 */
static bool word_readable(uintptr_t address)
{
	enum { INVALID_OPERATION = -1 };
	uint64_t word;
	struct iovec from = { (void *)(address & ~(uintptr_t)(sizeof(word) - 1)), sizeof(word) };

	if (!from.iov_base)
		return false;

	long result = under_valgrind ?
			      process_vm_readv(getpid(), &(struct iovec){ &word, sizeof(word) }, 1, &from, 1, 0) :
			      syscall(SYS_rt_sigprocmask, INVALID_OPERATION, from.iov_base, NULL, sizeof(word));
	return result >= 0 || errno != EFAULT;
}

bool gc_readable(const void *address, size_t size)
{
	return !size || (word_readable((uintptr_t)address) && word_readable((uintptr_t)address + size - 1));
}
