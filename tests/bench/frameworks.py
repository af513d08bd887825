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
LOOPS = ("small-op", "allocating-op", "training-step", "decode-step", "graph-replay")


def make_decoder(torch):
    import transformers

    sizes = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 4, "num_attention_heads": 4}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=1000, **sizes)).cuda().half()
    prompt = torch.randint(3, 1000, (1, 8), device="cuda")
    return lambda: model.generate(prompt, min_new_tokens=4, max_new_tokens=4, pad_token_id=0)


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
    # PyTorch's sanitizer is not timed on graphs, whose replays it does not see.
    if "TORCH_CUDA_SANITIZER" not in os.environ:
        with torch.cuda.graph(graph):
            for _ in range(4):
                data.add_(1)
    loops = {
        "small-op": (lambda: data.add_(1), 300),
        "allocating-op": (lambda: data + 1, 300),
        "training-step": (step, 1),
        "decode-step": (make_decoder(torch), 1),
        "graph-replay": (graph.replay, 200),
    }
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
    tools = {"checked": {"LD_PRELOAD": preload}, "sanitizer": {"TORCH_CUDA_SANITIZER": "1"}}
    environment = os.environ | tools.get(variant, {})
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


def time_once(process, name):
    process.stdin.write(f"{name} {max(os.sched_getaffinity(0))}\n")
    return float(process.stdout.readline())


def time_loop(name, processes):
    times = {process: [] for process, _ in processes}
    end = time.monotonic() + 2 * float(os.environ.get("BENCH_SECONDS", 3))
    while time.monotonic() < end:
        for process, _ in random.sample(processes, len(processes)):
            times[process].append(time_once(process, name))
    return {variant: [statistics.median(times[p]) for p, v in processes if v == variant] for variant in VARIANTS}


def main(preload):
    processes = [(start(variant, preload), variant) for _ in range(COPIES) for variant in VARIANTS]
    sanitizer = start("sanitizer", preload)
    sanitizer.stdout.readline()
    starts = [(variant, [float(word) for word in process.stdout.readline().split()]) for process, variant in processes]
    for column, (name, unit) in enumerate((("torch-start-cpu", "s"), ("torch-start-memory", "MiB"))):
        show(name, unit, {variant: [figures[column] for v, figures in starts if v == variant] for variant in VARIANTS})
    for name in LOOPS:
        for process, _ in processes * 2:
            time_once(process, name)
        samples = time_loop(name, processes)
        show(f"torch-{name}", "us", samples)
        if name != "graph-replay":
            slowdown = min(time_once(sanitizer, name) for _ in range(3)) / statistics.median(samples["bare"])
            print(f"{'':26} {slowdown:9.1f} times as long under TORCH_CUDA_SANITIZER", flush=True)
    for process, _ in [*processes, (sanitizer, None)]:
        process.communicate()


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else serve()
