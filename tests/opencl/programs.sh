#!/usr/bin/env bash
# Real OpenCL programs run unchanged. SYCL_PREFIX names an environment with dpcpp_linux-64 and intel-opencl-rt.
# shellcheck source=tests/harness/tap.sh
. "$SOURCE_DIR/tests/harness/tap.sh"

export POCL_DEVICES="pthread pthread" PYTHONWARNINGS=ignore
HERE=$SOURCE_DIR/tests/opencl

# Leaves the merged report in merged.json.
runs_unchanged() {
	"$@" >bare
	exits 0 "$GPUCHECK" run --output merged.json -- "$@"
	diff bare out
	jq -e '[.findings[] | select(.severity != "note")] == [] and .coverage.blind_spots == [] and .coverage.calls > 0' merged.json
}

test_clinfo() {
	command -v clinfo || skip "needs clinfo"
	runs_unchanged clinfo --raw
}

test_pyopencl() {
	for interpreter in "$PYTHON" ${PYOPENCL_PYTHONS-}; do
		"$interpreter" -c 'import pyopencl' || skip "needs PyOpenCL"
		runs_unchanged "$interpreter" "$HERE/arrays.py"
		jq -e '.coverage.launches >= 5' merged.json
		exits 86 "$GPUCHECK" run -- "$interpreter" "$HERE/arrays.py" wrong
		grep 'invalid-global-offset: clear' err
		grep "arrays.py:$(grep -n '# the mistake' "$HERE/arrays.py" | cut -d: -f1)$" err
	done
}

# As Python wheels have it: renamed, and visible only to the module that needs it.
test_loader_under_another_name() {
	mkdir private
	sed 's/libOpenCL\.so\.1/libRenamd.so.1/g' "$(cc -print-file-name=libOpenCL.so.1)" >private/libRenamd.so.1
	cc -shared -fPIC -x c - -o plugin.so -Lprivate -l:libRenamd.so.1 -Wl,-rpath,"$PWD/private" <<-'EOF'
		int clGetPlatformIDs(unsigned, void *, unsigned *);
		int platforms(void) { unsigned count = 0; clGetPlatformIDs(0, 0, &count); return count; }
	EOF
	runs_unchanged "$PYTHON" -c 'import ctypes; print(ctypes.CDLL("./plugin.so").platforms())'
	grep -x '[1-9]' out
}

test_wrappers_are_not_found_without_a_loader() {
	exits 0 preloaded "$PYTHON" -c 'import ctypes; assert not hasattr(ctypes.CDLL(None), "clGetPlatformIDs")'
}

test_sycl() {
	[ -n "${SYCL_PREFIX-}" ] || skip "needs SYCL_PREFIX"
	export PATH=$SYCL_PREFIX/bin:$PATH OCL_ICD_VENDORS=$SYCL_PREFIX/etc/OpenCL/vendors
	icpx -fsycl -g -O1 "$HERE/sycl.cc" -o program -Wl,-rpath,"$SYCL_PREFIX/lib"
	runs_unchanged ./program
	jq -e '.coverage.launches == 9' merged.json
	for mistake in group:block-too-large local:shared-memory-too-large; do
		exits 86 "$GPUCHECK" run --output merged.json -- ./program "${mistake%:*}"
		jq -e --arg rule "${mistake#*:}" '[.findings[] | select(.severity != "note") | [.rule, (.location.file | endswith("sycl.cc"))]]
			== [[$rule, true]]' merged.json
	done
}

run_tests
