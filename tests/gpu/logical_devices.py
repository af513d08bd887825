"""Runs real programs under `gpucheck run --devices 2` on a real GPU, and prints TAP as each ends.

CASES is a regular expression that chooses cases by name. Reports are kept in the directory KEEP_REPORTS, if it is set.
"""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from run import ALLOCATORS, BUILD, HERE

CORRECT = ("compiled", "libraries", "gloo_ranks", "split_model", "triton_kernel", "graphs", "copies")
PROGRAMS = HERE / "two_device_programs.py"


@dataclass
class Case:
    name: str
    command: list
    needs: tuple = ()  # Python modules
    reference: str = ""  # the program whose output on one device it is to match
    rule: str = ""  # of the one finding, which is on the line that is marked with the case's name
    blind_spot: str = ""
    may_fail: bool = False
    environment: dict = field(default_factory=dict)


def torch_case(program, *needs, allocator="", prefix=(), **expected):
    command = [*prefix, sys.executable, PROGRAMS, program, "1"]
    environment = {"PYTORCH_CUDA_ALLOC_CONF": allocator}
    return Case(f"{program} {allocator}".strip(), command, ("torch", *needs), environment=environment, **expected)


def driver_case(program, module, **expected):
    return Case(program, [sys.executable, HERE / "driver_programs.py", program], (module,), **expected)


def all_cases(scratch):
    for program in CORRECT:
        yield from (torch_case(program, allocator=allocator, reference=program) for allocator in ALLOCATORS)
    yield torch_case("extension", reference="extension")
    yield torch_case("extension_without_guard", rule="cross-device-pointer-argument")
    yield torch_case("opt_in_made_once", rule="shared-memory-too-large")
    yield torch_case("triton_without_guard", rule="cross-device-pointer-argument")
    yield torch_case("function_cached_across_devices", rule="cross-device-launch", may_fail=True)
    yield torch_case("identities", "pynvml")
    yield torch_case("chosen_device", "pynvml", prefix=("env", "CUDA_VISIBLE_DEVICES=1"))
    yield torch_case("nccl_across_devices", blind_spot="use gloo", may_fail=True)
    yield driver_case("bindings", "cuda")
    yield driver_case("numba_kernel", "numba", blind_spot="static CUDA runtime|^$")
    yield driver_case("cupy_sees_one", "cupy", blind_spot="-cudart shared")
    yield Case("shared_runtime", [scratch / "runtime-devices"])


def build(nvcc, scratch):
    libraries = Path(nvcc).resolve().parents[1] / "lib64"
    command = [nvcc, "-g", "-cudart=shared", f"-L{libraries}", f"-Xlinker=-rpath={libraries}"]
    subprocess.run([*command, HERE / "runtime-devices.c", "-o", scratch / "runtime-devices"], check=True)
    extension = ["-arch=native", "-shared", "-Xcompiler=-fPIC", HERE / "extension.cu"]
    subprocess.run([*command, *extension, "-o", scratch / "extension.so"], check=True)


def execute(command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)


def marked_line(name):
    for path in (PROGRAMS, HERE / "extension.cu"):
        for number, text in enumerate(path.read_text().splitlines(), 1):
            if text.endswith(f"the line of {name}"):
                return path.name, number
    raise LookupError(name)


def check(case, result, report, reference):
    failing = [finding for finding in report["findings"] if finding["severity"] != "note"]
    assert [finding["rule"] for finding in failing] == case.rule.split(), "other findings were expected"
    assert case.may_fail or result.returncode == (86 if case.rule else 0), f"the exit status is {result.returncode}"
    for finding in failing:
        frames = [finding.get("location") or {}, *finding["stack"][:1]]
        places = [(Path(frame.get("file") or "").name, frame.get("line")) for frame in frames]
        assert marked_line(case.name) in places, places
    blind_spots = " ".join(report["coverage"]["blind_spots"])
    assert re.search(case.blind_spot or "^$", blind_spots), f"the blind spots are '{blind_spots}'"
    if reference:
        bare = reference.result()
        assert bare.returncode == 0, f"it fails without gpucheck: {bare.stderr[-1500:]}"
        assert result.stdout == bare.stdout, f"one device gives {bare.stdout!r}"


def run_case(case, reference, reports):
    """Returns whether it passed, and what to say about it."""
    output = reports / (re.sub(r"\W", "-", case.name) + ".json")
    gpucheck = [BUILD / "bin/gpucheck", "run", "--devices=2", f"--report-dir={output}.d", f"--output={output}", "--"]
    result = execute([*gpucheck, *case.command], **case.environment)
    try:
        report = json.loads(output.read_text())
        check(case, result, report, reference)
    except (AssertionError, OSError) as error:
        return False, [*str(error).splitlines(), *result.stdout.splitlines(), *result.stderr.splitlines()[-80:]]
    findings = [f"{finding['severity']}: {finding['message']}" for finding in report["findings"]]
    return True, [f"{report['coverage']['launches']} launches", *findings]


def run_all(cases, reports):
    # The references have a pool of their own, since cases wait for them.
    with ThreadPoolExecutor(os.cpu_count()) as bare_pool, ThreadPoolExecutor(2 * os.cpu_count()) as pool:
        references = {
            program: bare_pool.submit(execute, [sys.executable, PROGRAMS, program, "0"])
            for program in {case.reference for case in cases} - {""}
        }
        running = {pool.submit(run_case, case, references.get(case.reference), reports): case for case in cases}
        for future in as_completed(running):
            passed, remarks = future.result()
            print(f"{'ok' if passed else 'not ok'} - {running[future].name}")
            print("".join(f"#   {remark}\n" for remark in remarks), end="", flush=True)


def main():
    nvcc = shutil.which(os.environ.get("NVCC", "nvcc"))
    if os.environ.get("DRIVER") != "real" or not nvcc:
        print("1..0 # SKIP needs nvcc and a GPU: make check DRIVER=real")
        return
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        build(nvcc, scratch)
        os.environ |= {"EXTENSION": str(scratch / "extension.so"), "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        cases = [case for case in all_cases(scratch) if re.search(os.environ.get("CASES", ""), case.name)]
        runnable = [case for case in cases if all(map(importlib.util.find_spec, case.needs))]
        print(f"1..{len(cases)}")
        for case in cases:
            if case not in runnable:
                print(f"ok - {case.name} # SKIP needs {' and '.join(case.needs)}")
        run_all(runnable, Path(os.environ.get("KEEP_REPORTS", scratch)))


if __name__ == "__main__":
    main()
