"""What gpucheck adds to PyTorch. Usage: frameworks.py LIBGPUCHECK

Processes with and without the preload start together. They then take turns on one core, one at a time.
"""

import os
import random
import resource
import statistics
import subprocess
import sys
import time

COPIES = 4
VARIANTS = ("bare", "again", "checked")


def make_loops():
    import torch
    import torchvision

    model, images = torchvision.models.resnet18().cuda(), torch.randn(8, 3, 64, 64, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    data, graph = torch.zeros(64, device="cuda"), torch.cuda.CUDAGraph()

    def step():
        optimizer.zero_grad()
        model(images).sum().backward()
        optimizer.step()

    step()
    torch.cuda.synchronize()
    print(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, flush=True)
    with torch.cuda.graph(graph):
        for _ in range(4):
            data.add_(1)
    loops = {"small-op": (lambda: data.add_(1), 300), "training-step": (step, 1), "graph-replay": (graph.replay, 200)}
    return loops, torch.cuda.synchronize


def serve():
    loops, wait = make_loops()
    for line in sys.stdin:
        name, core = line.split()
        os.sched_setaffinity(0, {int(core)})
        work, count = loops[name]
        work()
        wait()
        start = time.perf_counter()
        for _ in range(count):
            work()
        elapsed = time.perf_counter() - start
        wait()
        print(elapsed / count * 1e6, flush=True)


def start(variant, preload):
    environment = os.environ | ({"LD_PRELOAD": preload} if variant == "checked" else {})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen([sys.executable, __file__], env=environment, **pipes)


def show(name, unit, samples):
    """`samples` has a list for each variant, with one figure for each process."""
    bare = statistics.median(samples["bare"] + samples["again"])
    row = f"{name:26} {bare:9.2f} {unit:3}"
    for variant in VARIANTS:
        changes = sorted(100 * (sample / bare - 1) for sample in samples[variant])
        row += f"  {variant} {statistics.median(changes):+5.1f}% ({changes[0]:+5.1f} to {changes[-1]:+5.1f})"
    print(row, flush=True)


def time_loop(name, processes):
    times = {process: [] for process, _ in processes}
    core = max(os.sched_getaffinity(0))
    end = time.monotonic() + 2 * float(os.environ.get("BENCH_SECONDS", 3))
    while time.monotonic() < end:
        for process, _ in random.sample(processes, len(processes)):
            process.stdin.write(f"{name} {core}\n")
            times[process].append(float(process.stdout.readline()))
    return {variant: [statistics.median(times[p]) for p, v in processes if v == variant] for variant in VARIANTS}


def main(preload):
    processes = [(start(variant, preload), variant) for _ in range(COPIES) for variant in VARIANTS]
    starts = [(variant, [float(word) for word in process.stdout.readline().split()]) for process, variant in processes]
    for column, (name, unit) in enumerate((("torch-start-cpu", "s"), ("torch-start-memory", "MiB"))):
        show(name, unit, {variant: [figures[column] for v, figures in starts if v == variant] for variant in VARIANTS})
    for name in ("small-op", "training-step", "graph-replay"):
        show(f"torch-{name}", "us", time_loop(name, processes))
    for process, _ in processes:
        process.communicate()


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else serve()
