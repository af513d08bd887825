/* Clusters, cooperative launches, other launch attributes, and TARGETS. */
#include "harness/gpu.h"

#define UNSUPPORTED "unsupported-launch-feature"

static CUfunction empty(void)
{
	use_h100();
	return function_named("empty");
}

static CUfunction empty_anywhere(void)
{
	use_gpu(0);
	return function_named("empty");
}

static CUfunction clustered(const char *name)
{
	use_h100();
	return function_in("cluster.ptx", name);
}

static CUfunction with_large_clusters(void)
{
	CUfunction function = empty();

	OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
	return function;
}

EXPECT_SILENCE(cluster_ok)
{
	OK(LAUNCH(empty(), .grid = { 8, 1, 1 }, CLUSTER(8, 1, 1)));
}

EXPECT_REPORT(cluster_wrong_after_good_ones, "invalid-cluster", "does not divide grid.x", .launches = 3)
{
	CUfunction function = empty();

	OK(LAUNCH(function, .grid = { 8, 1, 1 }, CLUSTER(2, 1, 1)));
	OK(LAUNCH(function, .grid = { 8, 1, 1 }, CLUSTER(4, 1, 1)));
	FAILS(INVALID_CLUSTER_SIZE, LAUNCH(function, .grid = { 8, 1, 1 }, CLUSTER(3, 1, 1)));
}

EXPECT_REPORT(cluster_refused_only_by_the_driver, "invalid-cluster", "more than this GPU can place", .launches = 2)
{
	CUfunction function = with_large_clusters();

	OK(LAUNCH(function, .grid = { 32, 1, 1 }, CLUSTER(16, 1, 1)));
	FAILS(INVALID_CLUSTER_SIZE, LAUNCH(function, .grid = { 32, 1, 1 }, CLUSTER(32, 1, 1)));
}

EXPECT_SILENCE(cluster_all_zero)
{
	OK(LAUNCH(empty(), .grid = { 7, 1, 1 }, CLUSTER(0, 0, 0)));
}

EXPECT_REPORT(cluster_partly_zero, "invalid-cluster", "has no blocks on y")
{
	CHECK(LAUNCH(empty(), .grid = { 2, 1, 1 }, CLUSTER(2, 0, 0)) != CUDA_SUCCESS);
}

EXPECT_REPORT(cluster_not_dividing_grid, "invalid-cluster", "(2,1,1) does not divide grid.x, which is 7")
{
	FAILS(INVALID_CLUSTER_SIZE, LAUNCH(empty(), .grid = { 7, 1, 1 }, CLUSTER(2, 1, 1)));
}

EXPECT_REPORT(cluster_not_dividing_grid_z, "invalid-cluster", "does not divide grid.z")
{
	FAILS(INVALID_CLUSTER_SIZE, LAUNCH(empty(), .grid = { 2, 2, 3 }, CLUSTER(1, 1, 2)));
}

EXPECT_REPORT(cluster_16_portable, "invalid-cluster", "has 16 blocks, but 8 is the most")
{
	FAILS(INVALID_CLUSTER_SIZE, LAUNCH(empty(), .grid = { 4, 4, 1 }, CLUSTER(4, 4, 1)));
}

EXPECT_SILENCE(cluster_16_allowed)
{
	OK(LAUNCH(with_large_clusters(), .grid = { 16, 1, 1 }, CLUSTER(16, 1, 1)));
}

EXPECT_REPORT(cluster_32_allowed, "invalid-cluster", "more than this GPU can place together")
{
	FAILS(INVALID_CLUSTER_SIZE, LAUNCH(with_large_clusters(), .grid = { 32, 1, 1 }, CLUSTER(32, 1, 1)));
}

EXPECT_SILENCE(cluster_as_compiled)
{
	CUfunction function = clustered("pairs");

	OK(LAUNCH(function, .grid = { 4, 1, 1 }));
	OK(LAUNCH(function, .grid = { 4, 1, 1 }, CLUSTER(2, 1, 1)));
}

EXPECT_REPORT(cluster_differs_from_compiled, "invalid-cluster", "differs from the (2,1,1)")
{
	FAILS(INVALID_CLUSTER_SIZE, LAUNCH(clustered("pairs"), .grid = { 4, 1, 1 }, CLUSTER(4, 1, 1)));
}

EXPECT_REPORT(compiled_cluster_not_dividing_grid, "invalid-cluster", "does not divide grid.x, which is 3")
{
	FAILS(INVALID_CLUSTER_SIZE, LAUNCH(clustered("pairs"), .grid = { 3, 1, 1 }));
}

EXPECT_REPORT(cluster_required_but_absent, "invalid-cluster", "no cluster size is given")
{
	FAILS(INVALID_CLUSTER_SIZE, LAUNCH(clustered("any_cluster")));
}

static CUresult cooperate(CUfunction function, unsigned blocks, CUstream stream)
{
	return cuLaunchCooperativeKernel(function, blocks, 1, 1, 1024, 1, 1, 0, stream, NULL);
}

EXPECT_SILENCE(cooperative_264x1024)
{
	OK(cooperate(empty(), 264, NULL));
}

EXPECT_REPORT(cooperative_265x1024, "cooperative-grid-too-large", "265 cooperative blocks but only 264 fit")
{
	FAILS(COOPERATIVE_LAUNCH_TOO_LARGE, cooperate(empty(), 265, NULL));
}

EXPECT_REPORT(cooperative_by_attribute, "cooperative-grid-too-large", "only 264 fit")
{
	FAILS(COOPERATIVE_LAUNCH_TOO_LARGE,
	      LAUNCH(empty(), .grid = { 5, 53, 1 }, .block = { 1024, 1, 1 }, ATTRIBUTE(COOPERATIVE, .cooperative = 1)));
}

EXPECT_SILENCE(cooperative_attribute_off)
{
	OK(LAUNCH(empty(), .grid = { 265, 1, 1 }, .block = { 1024, 1, 1 }, ATTRIBUTE(COOPERATIVE, .cooperative = 0)));
}

#if CUDA_VERSION >= 12040
EXPECT_SILENCE(cooperative_32x1024_green)
{
	CUfunction function = empty();

	OK(cooperate(function, 32, new_green_stream(new_green_context(16))));
}

EXPECT_REPORT(cooperative_264x1024_green, "cooperative-grid-too-large", "green context's 16 SMs",
	      .related = "green context")
{
	CUfunction function = empty();

	FAILS(COOPERATIVE_LAUNCH_TOO_LARGE, cooperate(function, 264, new_green_stream(new_green_context(16))));
}
#endif

EXPECT_REPORT(sm86_cluster_on_y, UNSUPPORTED, "clusters, which GPU 0 (sm_86) does not support", .simulate = "sm_86")
{
	FAILS(NOT_SUPPORTED, LAUNCH(empty_anywhere(), .grid = { 1, 2, 1 }, CLUSTER(1, 2, 1)));
}

EXPECT_SILENCE(sm86_attributes_that_ask_for_nothing, .simulate = "sm_86")
{
	CUfunction function = empty_anywhere();

	OK(LAUNCH(function, CLUSTER(0, 0, 0)));
	OK(LAUNCH(function, CLUSTER(1, 1, 1)));
	OK(LAUNCH(function, ATTRIBUTE(PROGRAMMATIC_STREAM_SERIALIZATION, .programmaticStreamSerializationAllowed = 0)));
	OK(LAUNCH(function, ATTRIBUTE(MEM_SYNC_DOMAIN_MAP, .memSyncDomainMap = { 0, 0 })));
}

EXPECT_WARNING(sm86_dependent_launch, UNSUPPORTED, "programmatic dependent launch", .simulate = "sm_86")
{
	OK(LAUNCH(empty_anywhere(),
		  ATTRIBUTE(PROGRAMMATIC_STREAM_SERIALIZATION, .programmaticStreamSerializationAllowed = 1)));
}

EXPECT_SILENCE(sm90_dependent_launch_and_domains)
{
	CUfunction function = empty();

	OK(LAUNCH(function, ATTRIBUTE(PROGRAMMATIC_STREAM_SERIALIZATION, .programmaticStreamSerializationAllowed = 1)));
	OK(LAUNCH(function, ATTRIBUTE(MEM_SYNC_DOMAIN_MAP, .memSyncDomainMap = { 0, 3 })));
}

EXPECT_REPORT(sync_domain_beyond_the_last, UNSUPPORTED, "memory synchronization domain")
{
	FAILS(INVALID_VALUE, LAUNCH(empty(), ATTRIBUTE(MEM_SYNC_DOMAIN_MAP, .memSyncDomainMap = { 0, 4 })));
}

EXPECT_REPORT(policy_window_too_large, UNSUPPORTED, "access policy window")
{
	FAILS(INVALID_VALUE, LAUNCH(empty(), ATTRIBUTE(ACCESS_POLICY_WINDOW, .accessPolicyWindow.num_bytes = 1 << 30)));
}

static void launch_with_shared(unsigned bytes)
{
	CUfunction function = empty();

	OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 131072));
	OK(LAUNCH(function, .shared = bytes));
}

EXPECT_WARNING(target_with_less_shared_memory, "exceeds-target",
	       "runs here, but needs 131072 B of shared memory and sm_86 has 101376",
	       .environment = { "GPUCHECK_TARGETS=sm_80,sm_86" })
{
	launch_with_shared(131072);
}

EXPECT_SILENCE(target_with_just_enough, .environment = { "GPUCHECK_TARGETS=sm_80,sm_86" })
{
	launch_with_shared(101376);
}

EXPECT_WARNING(targets_in_every_spelling, "exceeds-target",
	       "sm_75 has 65536; and needs 131072 B of shared memory and sm_89",
	       .environment = { "GPUCHECK_TARGETS= 7.5; SM_89 90,,100" })
{
	launch_with_shared(131072);
}

EXPECT_WARNING(target_without_clusters, "exceeds-target", "clusters and sm_89 has none",
	       .environment = { "GPUCHECK_TARGETS=89" })
{
	OK(LAUNCH(empty(), .grid = { 2, 1, 1 }, CLUSTER(2, 1, 1)));
}

EXPECT_WARNING(target_without_code, "exceeds-target", "no code for sm_86 (it holds sm_90 and no PTX)",
	       .environment = { "GPUCHECK_TARGETS=8.6" })
{
	use_h100();
	OK(LAUNCH(function_in("basic-sm_90.cubin", "empty")));
}

EXPECT_SILENCE(target_served_by_an_older_cubin_or_ptx, .environment = { "GPUCHECK_TARGETS=sm_86,sm_120" })
{
	use_h100();
	OK(LAUNCH(kernel_in("compiled.fatbin", "empty")));
}
