#include "base/large-stack.h"

#include <pthread.h>
#include <sys/mman.h>

#include "base/memory.h"

enum { STACK_SIZE = 16 << 20, GUARD_SIZE = 64 << 10 };

/* In switch-stack.S. AddressSanitizer would print a warning about swapcontext. */
void gc_switch_stack(void *argument, void (*work)(void *), void *top);

bool gc_on_large_stack(void (*work)(void *), void *argument)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE;
	char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0);
	int cancel_state;

	if (!gc_allocated(stack == MAP_FAILED ? NULL : stack))
		return false;
	mprotect(stack, GUARD_SIZE, PROT_NONE);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	gc_switch_stack(argument, work, stack + STACK_SIZE);
	pthread_setcancelstate(cancel_state, NULL);
	munmap(stack, STACK_SIZE);
	return true;
}
