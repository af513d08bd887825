#!/usr/bin/env bash
# The same cases, under builds of gpucheck itself with the sanitizers. Those builds do not hook dlsym.
# shellcheck source=tests/harness/tap.sh
. "$SOURCE_DIR/tests/harness/tap.sh"

export TSAN_OPTIONS='halt_on_error=1 die_after_fork=0 atexit_sleep_ms=0 report_thread_leaks=0'
export ASAN_OPTIONS='detect_leaks=0 handle_segv=0'

# sanitized NAME PROGRAM...
sanitized() {
	local library=$BUILD_DIR/tests/sanitized/libgpucheck-$1.so runtime program
	simulated_only
	runtime=$(ldd "$library" | awk '/lib[at]san/ { print $3 }')
	for program in "${@:2}"; do
		# The sanitizers cannot cope with the address randomization of recent kernels.
		SANITIZER=$runtime LIBRARY=$library setarch -R "$BUILD_DIR/tests/$program" >results
		lacks -A 200 '^not ok' results
		grep -q '^ok' results
	done
}

test_thread_sanitizer() {
	sanitized thread preload/concurrency
}

test_address_sanitizer() {
	sanitized address preload/concurrency rules/{agreement,captures,faults,graphs,handles,ordering-model,pointers,transfers}
}

test_opencl() {
	[ -x "$BUILD_DIR/tests/opencl/lifetimes" ] || skip "needs OpenCL"
	sanitized thread opencl/lifetimes
	sanitized address opencl/{arguments,lifetimes,membership,ranges}
}

run_tests
