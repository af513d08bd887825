#!/usr/bin/env bash
# A driver, and a program, that are newer than the headers of this build.
# shellcheck source=tests/harness/tap.sh
. "$SOURCE_DIR/tests/harness/tap.sh"

prepare() {
	simulated_only
	# The simulated driver under another name, for the newer one to stand in front of.
	LC_ALL=C sed 's/libcuda\.so\.1/libbase.so.1/g' "$BUILD_DIR/lib/gpucheck/sim/libcuda.so.1" >libbase.so.1
	cc -shared -fPIC -isystem "$CUDA_INCLUDE" "$SUPPORT/newer-driver.c" -Wl,-soname,libcuda.so.1,-Bsymbolic,--no-as-needed \
		./libbase.so.1 -o libcuda.so.1
	export LD_LIBRARY_PATH=$PWD:$BUILD_DIR/lib/gpucheck
	compile user "$SUPPORT/newer-user.c"
}

link_to() {
	compile user "$SUPPORT/newer-user.c" -DLINKED="$1" ./libcuda.so.1 ./libbase.so.1
}

is_lowered() {
	exits 2 "$GPUCHECK" run --output run.json -- ./user "$@" call bug
	lacks '^gpucheck: error' err
	grep 'note out-of-bounds: 1 finding' err
	grep 'blind spot: the program uses a cu.* that is newer than this build' err
	jq -e '.findings[0] | .severity == "note" and .lowered_from == "error"' run.json
}

test_lowered_finding_does_not_pass() {
	prepare
	is_lowered lookup cuCtxSynchronize
	is_lowered lookup cuStreamSettle
	is_lowered dlsym cuCtxSynchronize_v9
	is_lowered dlsym cuStreamSettle
	link_to cuCtxSynchronize_v9
	is_lowered - -
	exits 2 "$GPUCHECK" report --output run.sarif run.json
	jq -e '.runs[0].invocations[0].executionSuccessful == false' run.sarif
	exits 9 preloaded GPUCHECK_EXIT_CODE=9 ./user - - call bug
	grep 'a blind spot keeps a finding of out-of-bounds from being confirmed' err
	validate run.json "$REPORT_SCHEMA"
}

test_lowered_finding_can_be_accepted() {
	prepare
	exits 2 "$GPUCHECK" run --output baseline.json --gen-suppressions --output lines -- ./user lookup cuStreamSettle call bug
	for option in --baseline=baseline.json --suppressions=lines --rules=out-of-bounds=note --fail-on=never; do
		exits 0 "$GPUCHECK" run $option -- ./user lookup cuStreamSettle call bug
	done
}

test_nothing_is_lowered_by_a_lookup_or_a_query() {
	prepare
	for words in 'lookup cuCtxSynchronize hold' 'dlsym cuStreamSettle hold' 'lookup cuStreamGetMood call'; do
		# shellcheck disable=SC2086 # a list of words
		exits 86 "$GPUCHECK" run -- ./user $words bug
		lacks 'blind spot' err
	done
	link_to cuStreamGetMood
	exits 86 "$GPUCHECK" run -- ./user - - call bug
}

test_correct_program_passes_with_a_blind_spot() {
	prepare
	exits 0 "$GPUCHECK" run -- ./user lookup cuStreamSettle call correct
	grep 'blind spot: the program uses a cuStreamSettle' err
}

test_doctor_says_that_the_build_is_too_old() {
	simulated_only
	exits 0 "$GPUCHECK" doctor
	lacks 'too old' out
	prepare
	exits 0 "$GPUCHECK" doctor
	grep '^headers  *too old for this driver' out
}

run_tests
