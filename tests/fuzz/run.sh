#!/usr/bin/env bash
# Each parser under libFuzzer, AddressSanitizer and UBSan, starting from real inputs.
# shellcheck source=tests/harness/tap.sh
. "$SOURCE_DIR/tests/harness/tap.sh"

KERNELS=$BUILD_DIR/tests/kernels

# fuzz PARSER RUNS SEED...
fuzz() {
	local length=-runs=$2
	simulated_only
	[ -e "$3" ] || skip "needs nvcc"
	((!LONG)) || length=-max_total_time=${FUZZ_SECONDS:-300}
	mkdir corpus
	cp "${@:3}" corpus
	# The sanitizers cannot cope with the address randomization of recent kernels.
	PARSER=$1 setarch -R "$BUILD_DIR/tests/fuzz/parsers" corpus -seed="${FUZZ_SEED:-1}" "$length" -timeout=20 \
		-dict="$SOURCE_DIR/tests/fuzz/words.txt" -detect_leaks=0 -close_fd_mask=2 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix="$BUILD_DIR/tests/fuzz/$1-"
}
export ASAN_OPTIONS=detect_leaks=0

test_fatbin() {
	fuzz fatbin 30000 "$KERNELS"/*.fatbin "$KERNELS"/*.cubin
}

test_cubin() {
	fuzz cubin 10000 "$KERNELS"/*.cubin
}

test_ptx() {
	fuzz ptx 5000 "$SOURCE_DIR"/tests/kernels/*.ptx
}

test_signature() {
	printf _Z6ignorePfi >plain
	printf _ZN2at6native6kernelILi4ESt5arrayIPcLm2EEEEviT0_PK6float4PFviE >template
	printf _Z1fIJPVdRKN4cuda3std3__45arrayIPiLm3EEEEEvDpT_ >pack
	fuzz signature 20000 plain template pack
}

test_suppressions() {
	printf '\xef\xbb\xbf# why\r\nzero-volume-grid:^k<[1]>*$\r\n * : b.c > main && k && at f();\n' >seed
	fuzz suppressions 30000 seed
}

test_report() {
	echo 'leak:nothing' >unused
	compile callers "$SUPPORT/callers.c"
	exits 86 "$GPUCHECK" run --report-dir seeds --suppressions unused --output merged.json --output baseline.json \
		-- ./callers first old second new sort search
	fuzz report 5000 merged.json baseline.json seeds/* "$SOURCE_DIR/tests/saved/report.json"
}

run_tests
