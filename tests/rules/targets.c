/* Which cubins serve a Tegra GPU, and which GPUs a Tegra's cubin serves. */
#include <elf.h>

#include "harness/gpu.h"

#define RULE "exceeds-target"
#define TARGET(name) .environment = { "GPUCHECK_TARGETS=" name }
#define OLD_DRIVER .preload_after = "cuda-12.0/libcuda.so.1"

/* The simulated driver runs no machine code, so any cubin can stand in. */
static void launch_cubin_for(unsigned sm)
{
	Elf64_Ehdr *cubin = (Elf64_Ehdr *)read_whole_file(image_path("basic-sm_90.cubin"));
	int shift = (cubin->e_flags & 0xff) == 90 ? 0 : 8;
	CUmodule module;
	CUfunction function;

	cubin->e_flags ^= (90 ^ sm) << shift;
	use_gpu(0);
	OK(cuModuleLoadData(&module, cubin));
	OK(cuModuleGetFunction(&function, module, "empty"));
	OK(LAUNCH(function));
}

static void use_new_driver(void)
{
	use_gpu(0);
	need_driver(13020);
}

EXPECT_WARNING(orins_cubin_on_a_later_desktop_gpu, RULE, "no code for sm_89", TARGET("sm_89"), .simulate = "sm_87")
{
	launch_cubin_for(87);
}

EXPECT_SILENCE(orins_cubin_on_orin, TARGET("sm_87"), OLD_DRIVER, .simulate = "sm_87")
{
	launch_cubin_for(87);
}

EXPECT_SILENCE(desktop_cubin_on_orin, TARGET("sm_87"), .simulate = "sm_80")
{
	use_new_driver();
	launch_cubin_for(80);
}

EXPECT_WARNING(desktop_cubin_on_orin_with_an_old_driver, RULE, "no code for sm_87", TARGET("sm_87"), OLD_DRIVER,
	       .simulate = "sm_80")
{
	launch_cubin_for(80);
}

EXPECT_SILENCE(thors_cubin_under_its_old_name, TARGET("sm_110"), .simulate = "sm_110")
{
	launch_cubin_for(101);
}

EXPECT_WARNING(thors_old_name_is_not_of_the_sm_100_family, RULE, "no code for sm_103", TARGET("sm_103"),
	       .simulate = "sm_110")
{
	launch_cubin_for(101);
}
