#include "base/probe.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * The kernel reads the new signal mask before it refuses the invalid operation. Unlike process_vm_readv, no sandbox
 * forbids this call.
 */
static bool word_readable(uintptr_t address)
{
	enum { INVALID_OPERATION = -1, MASK_SIZE = 8 };
	uintptr_t word = address & ~(uintptr_t)(MASK_SIZE - 1);

	return word && !(syscall(SYS_rt_sigprocmask, INVALID_OPERATION, word, NULL, MASK_SIZE) < 0 && errno == EFAULT);
}

bool gc_readable(const void *address, size_t size)
{
	return !size || (word_readable((uintptr_t)address) && word_readable((uintptr_t)address + size - 1));
}
