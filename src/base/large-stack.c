#include "base/large-stack.h"

#include <pthread.h>
#include <sys/mman.h>

#include "base/memory.h"

enum { STACK_SIZE = 16 << 20, GUARD_SIZE = 64 << 10 };

/* In switch-stack.S. AddressSanitizer would print a warning about swapcontext. */
void gc_switch_stack(void *argument, void (*work)(void *), void *top);

/* Mapping one takes longer than most of the work that is done on it. */
static char *_Atomic spare;

static char *take_stack(void)
{
	char *stack = atomic_exchange(&spare, NULL);

	if (stack)
		return stack;
	stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE,
		     -1, 0);
	if (!gc_allocated(stack == MAP_FAILED ? NULL : stack))
		return NULL;
	mprotect(stack, GUARD_SIZE, PROT_NONE);
	return stack;
}

bool gc_on_large_stack(void (*work)(void *), void *argument)
{
	char *stack = take_stack();
	int cancel_state;

	if (!stack)
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	gc_switch_stack(argument, work, stack + STACK_SIZE);
	pthread_setcancelstate(cancel_state, NULL);
	if ((stack = atomic_exchange(&spare, stack)))
		munmap(stack, STACK_SIZE);
	return true;
}
