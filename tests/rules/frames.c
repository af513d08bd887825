/* Graphs that copy from the stack, in code that is built with optimization. */
#include <unwind.h>

#include "rules/graphs.h"

#define SEPARATE __attribute__((noinline))

static volatile bool is_unusual = true;

static SEPARATE void capture_copy_from(const char *source)
{
	begin();
	OK(cuMemcpyHtoDAsync(data, source, 32, stream));
	end();
}

/* The start of the piece of code that calls this. */
static SEPARATE void *calling_code(void)
{
	return _Unwind_FindEnclosingFunction(__builtin_return_address(0));
}

static SEPARATE __attribute__((cold)) void replay_unusually(const void *usual_code)
{
	if (_Unwind_FindEnclosingFunction(__builtin_return_address(0)) == usual_code)
		skip("the compiler has not split the function");
	replay();
}

static SEPARATE void capture_and_replay_in_a_cold_part(void)
{
	char source[32] = "";
	const void *usual_code = calling_code();

	capture_copy_from(source);
	if (is_unusual)
		replay_unusually(usual_code);
	replay();
}

EXPECT_SILENCE(cold_part_is_the_same_frame)
{
	prepare();
	capture_and_replay_in_a_cold_part();
	OK(cuMemFree(data));
}

static SEPARATE void capture_step(void)
{
	char source[32] = "";

	capture_copy_from(source);
}

static SEPARATE void replay_step(void)
{
	replay();
	OK(cuMemFree(data));
}

EXPECT_WARNING(another_function_called_from_the_same_place, FREED, "a stack frame that has returned")
{
	static void (*volatile steps[])(void) = { prepare, capture_step, replay_step, NULL };

	for (size_t i = 0; steps[i]; i++)
		steps[i]();
}
