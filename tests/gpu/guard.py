"""Runs real programs under GUARD on a real GPU, and prints TAP: mistakes, and then the correct programs of run.py.

CASES is a regular expression that chooses cases by name.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import run

# What each case's finding says, at its first size.
MISTAKES = {
    "wrong_cxx_bound": ("B past the end of a 4000 B", "inclusive_bound("),
    "wrong_cxx_mask": ("96 B past the end of a 4000 B", "no_bound("),
    "wrong_cxx_type": ("at least 560 B past the end of a 2000 B", "correct("),
    "wrong_cxx_index": ("4 B past the end of a 4000 B", "scatter_add("),
    "wrong_triton_bound": ("B past the end of a 4000 B", "copy_below"),
    "wrong_triton_mask": ("96 B past the end of a 4000 B", "copy_unmasked"),
    "wrong_triton_type": ("at least 560 B past the end of a 2000 B", "copy_as_floats"),
    "wrong_triton_index": ("4 B past the end of a 4000 B", "count_indexes"),
    "wrong_start": ("4 B before the start of a 4000 B", "shift_left("),
    "wrong_graph_input": ("in a graph", "inclusive_bound("),
    "wrong_graph_temporary": ("in a graph", "no_bound("),
}
MODES = {
    **{allocator or "native": {"PYTORCH_CUDA_ALLOC_CONF": allocator} for allocator in run.ALLOCATORS},
    "sync": {"GPUCHECK_SYNC": "1"},
    "devices": {"GPUCHECK_DEVICES": "2"},
}


def mistake_cases(kernels):
    for mode, environment in MODES.items():
        command = [sys.executable, run.HERE / "guard_programs.py", kernels]
        yield run.Case(f"mistakes {mode}", command, rule="buffer-overrun", environment=environment)


def correct_cases():
    # The profiler sees GUARD's kernel too.
    cases = [*run.stream_cases(), *run.corpus_cases(), *run.framework_cases()]
    return [case for case in cases if not case.rule and case.name != "torch_profiled"]


def check_mistakes(reports, output):
    assert not output, output
    findings = [finding for report in reports for finding in report["findings"] if finding["severity"] != "note"]
    assert {finding["test"] for finding in findings} == set(MISTAKES), [finding["test"] for finding in findings]
    for name, (what, kernel) in MISTAKES.items():
        finding = next(finding for finding in findings if finding["test"] == name)
        assert what in finding["message"] and finding["kernel"].startswith(kernel), finding["message"]
        for title in ("kernel was", "allocated"):
            frames = next(place for place in finding["related"] if title in place["what"])["python_stack"]
            assert any(frame["file"].endswith("guard_programs.py") for frame in frames), (name, title)


def results_in(output):
    return [line for line in output.splitlines() if not line.startswith("MiB on the device")]


def run_case(case):
    """Returns what is wrong, if anything."""
    with tempfile.TemporaryDirectory() as directory:
        preload = str(run.BUILD / "lib/libgpucheck.so")
        guarded = run.execute(case, LD_PRELOAD=preload, GPUCHECK_GUARD="1", GPUCHECK_REPORT_DIR=directory)
        reports = [json.loads(path.read_text()) for path in Path(directory).glob("*.json")]
    try:
        assert guarded.returncode == 0
        if case.rule:
            check_mistakes(reports, guarded.stdout)
        else:
            bare = run.execute(case)
            assert results_in(guarded.stdout) == results_in(bare.stdout), (bare.stdout, guarded.stdout)
            run.check_reports(case, reports, guarded.stdout)
    except AssertionError as error:
        return [*str(error).splitlines(), *guarded.stderr.splitlines()[-40:], "failed"]
    return []


def build_kernels(scratch):
    command = [os.environ.get("NVCC", "nvcc"), "-g", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-cudart=shared"]
    subprocess.run([*command, run.HERE / "guard_kernels.cu", "-o", scratch / "kernels.so"], check=True)
    return scratch / "kernels.so"


def main():
    if os.environ.get("DRIVER") != "real":
        print("1..0 # SKIP needs a GPU: make check DRIVER=real")
        return
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        cases = [*mistake_cases(build_kernels(Path(scratch))), *correct_cases()]
        cases = [case for case in cases if re.search(os.environ.get("CASES", ""), case.name)]
        print(f"1..{len(cases)}")
        results = pool.map(lambda case: [] if case.missing else run_case(case), cases)
        for number, (case, remarks) in enumerate(zip(cases, results), 1):
            skip = f" # SKIP needs {case.missing}" if case.missing else ""
            print(f"{'not ok' if remarks else 'ok'} {number} - {case.name}{skip}")
            print("".join(f"#   {remark}\n" for remark in remarks), end="", flush=True)


if __name__ == "__main__":
    main()
