"""How much longer PyTorch's loops take under GUARD, and under compute-sanitizer. Usage: guard.py LIBGPUCHECK"""

import os
import shutil
import statistics
import subprocess
import sys
import time

import frameworks

LOOPS = ("allocating-op", "training-step", "decode-step", "graph-replay")
COPIES = 2


def start(prefix=(), **environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen([*prefix, sys.executable, frameworks.__file__], env=os.environ | environment, **pipes)


def median_times(name, groups):
    """The processes take turns, so that all meet the same noise."""
    times = {variant: [] for variant in groups}
    end = time.monotonic() + float(os.environ.get("BENCH_SECONDS", 3))
    while time.monotonic() < end:
        for variant, processes in groups.items():
            times[variant] += [frameworks.time_once(process, name) for process in processes]
    return {variant: statistics.median(samples) for variant, samples in times.items()}


def main(preload):
    variants = {"bare": {}, "guard": {"LD_PRELOAD": preload, "GPUCHECK_GUARD": "1"}}
    groups = {variant: [start(**environment) for _ in range(COPIES)] for variant, environment in variants.items()}
    peer = shutil.which("compute-sanitizer") and start(("compute-sanitizer", "--log-file", os.devnull))
    processes = [*groups["bare"], *groups["guard"], *([peer] if peer else [])]
    for process in processes:
        process.stdout.readline()
        frameworks.time_once(process, LOOPS[0])
    for name in LOOPS:
        for process in groups["bare"] + groups["guard"]:
            frameworks.time_once(process, name)
        times = median_times(name, groups)
        row = f"{'guard-' + name:26} {times['bare']:9.2f} us   {times['guard'] / times['bare']:5.2f} times as long"
        if peer:
            row += f", and {frameworks.time_once(peer, name) / times['bare']:.0f} under compute-sanitizer"
        print(row, flush=True)
    for process in processes:
        process.communicate()


if __name__ == "__main__":
    main(sys.argv[1])
