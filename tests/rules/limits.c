/* Past a stated limit there is a blind spot, and the driver still gets the call. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/gpu.h"

static void launch_kernel_called(const char *name, int padding)
{
	CUmodule module;
	CUfunction function;
	char *code;

	use_gpu(0);
	CHECK(asprintf(&code,
		       ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry %s(.param .u64 p) { ret; }%*s",
		       name, padding, "") > 0);
	OK(cuModuleLoadData(&module, code));
	OK(cuModuleGetFunction(&function, module, name));
	OK(LAUNCH(function, ARGUMENTS(&(CUdeviceptr){ allocate(4) })));
	free(code);
}

static void launch_name_of_length(int length)
{
	static char name[20000];
	int letters = length - (int)strlen("_Z12345Pf");
	char *end = name + sprintf(name, "_Z%d", letters);

	memcpy((char *)memset(end, 'k', letters) + letters, "Pf", sizeof("Pf"));
	launch_kernel_called(name, 0);
}

static const char *blind_spots(const struct outcome *outcome)
{
	return text_at(outcome->reports, "/0/coverage/blind_spots");
}

static void misses_a_name(const struct outcome *outcome)
{
	CHECK(strstr(blind_spots(outcome), "too long to demangle"));
}

EXPECT_SILENCE(longest_name, .launches = 1, .verify = sees_everything)
{
	launch_name_of_length(16384);
}

EXPECT_SILENCE(name_too_long, .launches = 1, .verify = misses_a_name)
{
	launch_name_of_length(16385);
}

/* Each parameter's type holds the one before twice, so the last would take gigabytes to spell. */
EXPECT_SILENCE(name_that_explodes, .launches = 1, .verify = misses_a_name, .simulated_only = true)
{
	char name[1024] = "_Z1k1AIiE";

	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		sprintf(name + strlen(name), "S_IS%c_S%c_E", *digit, *digit);
	launch_kernel_called(name, 0);
}

static void misses_the_matrix_check(const struct outcome *outcome)
{
	CHECK(strstr(blind_spots(outcome), "PTX of more than 32 MiB") && !strstr(blind_spots(outcome), "64 MiB"));
}

EXPECT_SILENCE(ptx_too_large_to_scan, .launches = 1, .verify = misses_the_matrix_check, .simulated_only = true)
{
	launch_kernel_called("_Z1kPf", 32 << 20);
}

static void misses_the_image(const struct outcome *outcome)
{
	CHECK(strstr(blind_spots(outcome), "an image of more than 64 MiB"));
}

EXPECT_SILENCE(image_too_large_to_copy, .launches = 1, .verify = misses_the_image, .simulated_only = true)
{
	launch_kernel_called("_Z1kPf", 64 << 20);
}
