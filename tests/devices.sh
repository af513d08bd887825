#!/usr/bin/env bash
# --devices: the option, the environment, and that no call with a device is left out.
# shellcheck source=tests/harness/tap.sh
. "$SOURCE_DIR/tests/harness/tap.sh"

export GPUCHECK_SIMULATE=sm_90
[ "$DRIVER" != real ] || unset GPUCHECK_SIMULATE
HELPER=$BUILD_DIR/lib/gpucheck/gpucheck-devices.so

test_values_out_of_range_are_refused() {
	for value in 0 1 9 -2 two 2x; do
		exits 2 "$GPUCHECK" run --devices="$value" -- true
		grep -e "--devices=$value: use a number from 2 to 8" err
	done
}

test_sample_needs_only_one_gpu() {
	exits 86 "$GPUCHECK" run --devices 2 --output report.json -- "$SAMPLES/cross-device-launch"
	grep 'loaded on GPU 0 but is launched on a stream of GPU 1' err
	grep 'the 2 devices were logical' err
	jq -e '.coverage | .logical_devices == 2 and .blind_spots == []' report.json
	validate report.json "$REPORT_SCHEMA"
}

# sees LIST OUTPUT: what a child finds whose CUDA_VISIBLE_DEVICES is LIST.
sees() {
	exits 0 "$GPUCHECK" run --devices 4 -- env CUDA_VISIBLE_DEVICES="$1" ./list
	grep -xF "$2 from $1" out
}

test_child_picks_among_the_devices() {
	simulated_only
	compile list "$SUPPORT/device-list.c"
	sees 3,1 'CUDA_SUCCESS: 3 1'
	sees '2, 0,4,1' 'CUDA_SUCCESS: 2 0'
	sees GPU-75696d00-0000,GPU-73 'CUDA_SUCCESS: 2 0'
	sees GPU-7 CUDA_ERROR_NO_DEVICE:
	sees -1 CUDA_ERROR_NO_DEVICE:
	sees '' CUDA_ERROR_NO_DEVICE:
	sees 1,1 CUDA_ERROR_INVALID_DEVICE:
	exits 0 "$GPUCHECK" run --devices 4 -- env -i ./list
	grep -x 'CUDA_SUCCESS: 0 1 2 3 from nothing' out
}

test_driver_gets_the_first_visible_gpu() {
	simulated_only
	compile list "$SUPPORT/device-list.c"
	local spy=$BUILD_DIR/tests/support/visible-gpu.so
	exits 0 env CUDA_VISIBLE_DEVICES=5,6 LD_PRELOAD="$spy" "$GPUCHECK" run --devices 2 -- ./list
	printf 'the driver sees 5\nCUDA_SUCCESS: 0 1 from 0,1\n' | diff - out
	exits 0 env CUDA_VISIBLE_DEVICES=5,6 GPUCHECK_DEVICES=2 LD_PRELOAD="$PRELOAD $spy" bash -c 'CUDA_VISIBLE_DEVICES=1 ./list'
	printf 'the driver sees 5\nCUDA_SUCCESS: 1 from 1\n' | diff - out
	exits 0 env CUDA_VISIBLE_DEVICES= GPUCHECK_DEVICES=2 LD_PRELOAD="$PRELOAD $spy" ./list
	grep -x 'the driver sees -1' out
}

test_program_linked_to_a_shared_runtime() {
	simulated_only
	echo 'int main(void) { return user_choose_device(1, 13000) != 1; }' >main.c
	compile main main.c "$SUPPORT/cudart-user.c" -I"$SOURCE_DIR/tests" -include support/mock-cudart.h \
		"$BUILD_DIR/tests/support/libcudart.so.13" -Wl,-rpath,"$BUILD_DIR/tests/support"
	exits 0 "$GPUCHECK" run --devices 2 -- ./main
	lacks 'blind spot' err
	# A child that drops the option still has the helper, and gets its runtime's own answer.
	exits 1 "$GPUCHECK" run --devices 2 -- env GPUCHECK_DEVICES= ./main
}

test_other_programs_cases() {
	for program in ownership pointers shared-memory transfers; do
		GPUCHECK_DEVICES=2 "$BUILD_DIR/tests/rules/$program" | tee -a results
	done
	lacks -e '^not ok' -e 'needs several GPUs' results
}

test_every_driver_call_with_a_device_is_served() {
	local generate=("$PYTHON" -B "$SOURCE_DIR/scripts/generate_devices.py" unserved)
	local layer=("$SOURCE_DIR"/src/cuda/devices/{policy.txt,*.[ch]})
	"${generate[@]}" "$BUILD_DIR/generated/headers.i" "${layer[@]}" | diff /dev/null -

	cat "$BUILD_DIR/generated/headers.i" - >newer.i <<-'END'
		typedef struct CUnew_st { union { CUmemPoolProps pool; } inner; } CUnew;
		CUresult cuNewCall(CUnew *new, CUdevice *answer, CUdevice plain);
	END
	"${generate[@]}" newer.i "${layer[@]}" | diff <(printf 'cuNewCall: %s\n' 'CUnew * new' 'CUdevice * answer') -

	# Apart from the generator's reading of the headers.
	tr '\n' ' ' <"$BUILD_DIR/generated/headers.i" | grep -oP 'CUresult +\Kcu\w+(?= *\([^;]*\bCUdevice +\w)' | sort -u >declared
	grep -x cuCtxCreate_v3 declared
	grep -oP 'GC_API_\K\w+(?=\] = \(void \*\)(lower|replace))' "$BUILD_DIR/generated/devices.c" | sort | comm -23 declared - | diff /dev/null -
}

test_every_runtime_call_with_a_device_is_served() {
	local header=$CUDA_INCLUDE/cuda_runtime_api.h
	[ -e "$header" ] || skip "needs $header"
	nm -D --defined-only "$HELPER" | awk '{ print $3 }' | LC_ALL=C sort >served
	grep -oP '^CALL\(\K\w+' "$SOURCE_DIR/src/cuda/runtime/cudart-devices.def" | diff served -
	grep -oP '^\s*extern .*CUDARTAPI \Kcuda\w+(?=\(.*(\bint +\*? *\w*([dD]evice|device_arr)\b|PeerParms))' "$header" |
		LC_ALL=C sort -u >declared
	grep -x cudaMemcpyPeerAsync declared
	# Device 0 is the right answer to the first two, and the rest hand their device to the driver.
	LC_ALL=C comm -23 declared served | lacks -vxE 'cuda(ChooseDevice|ExecutionCtxGetDevice|MemAdvise|MemPrefetchAsync)'
}

run_tests
