"""Kernels that write out of range, and their correct twins. `guard_programs.py KERNELS.so` runs them under GUARD.

It prints a line for each case that goes wrong. A mistake has to be found once for each size, by the time it returns.
"""

import ctypes
import os
import sys
import traceback

import torch
import triton
import triton.language as tl

# In floats. The second is a multiple of 512 B, also in halves.
SIZES = (1000, 768)


def extension(name, out, source, count):
    stream = torch.cuda.current_stream().cuda_stream
    pointers = [ctypes.c_void_p(address) for address in (out.data_ptr(), source.data_ptr(), stream)]
    assert getattr(ctypes.CDLL(sys.argv[1]), f"launch_{name}")(*pointers[:2], count, pointers[2]) == 0


@triton.jit
def copy_below(out, source, end):
    places = tl.arange(0, 1024)
    tl.store(out + places, tl.load(source + places, mask=places < end), mask=places < end)


@triton.jit
def copy_unmasked(out, source, count):
    places = tl.arange(0, 1024)
    tl.store(out + places, tl.load(source + places, mask=places < count, other=0))


@triton.jit
def copy_as_floats(out, source, count):
    places = tl.arange(0, 1024)
    floats = out.to(tl.pointer_type(tl.float32))
    tl.store(floats + places, tl.load(source + places, mask=places < count), mask=places < count)


@triton.jit
def count_indexes(out, indexes, count):
    places = tl.arange(0, 1024)
    tl.atomic_add(out + tl.load(indexes + places, mask=places < count, other=0), 1.0, mask=places < count)


def pair(count, dtype=torch.float32):
    return torch.empty(count, dtype=dtype, device="cuda"), torch.rand(count, device="cuda")


def padded_indexes(count, padding):
    return torch.zeros(count, device="cuda"), torch.tensor([0, count - 1, padding], device="cuda"), 3


def wrong_cxx_bound(count):
    extension("inclusive_bound", *pair(count), count)


def wrong_cxx_mask(count):
    extension("no_bound", *pair(count), count)


def wrong_cxx_type(count):
    extension("correct", *pair(count, torch.half), count)


def wrong_cxx_index(count):
    extension("scatter_add", *padded_indexes(count, count))


def wrong_triton_bound(count):
    copy_below[(1,)](*pair(count), count + 1)


def wrong_triton_mask(count):
    copy_unmasked[(1,)](*pair(count), count)


def wrong_triton_type(count):
    copy_as_floats[(1,)](*pair(count, torch.half), count)


def wrong_triton_index(count):
    count_indexes[(1,)](*padded_indexes(count, count))


def wrong_start(count):
    tensors = [torch.empty(count, device="cuda") for _ in range(32)]
    step = (4 * count + 1023) // 512 * 512
    out = next(b for a, b in zip(tensors, tensors[1:]) if b.data_ptr() - a.data_ptr() == step)
    extension("shift_left", out, torch.rand(count, device="cuda"), count)
    torch.cuda.current_stream().synchronize()


def replay(work):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    graph.replay()
    return result.sum().item()


def result_of(kernel, out, source):
    extension(kernel, out, source, len(source))
    return out + 1


def wrong_graph_input(count):
    out, source = pair(count)
    replay(lambda: result_of("inclusive_bound", out, source))


def wrong_graph_temporary(count):
    source = torch.rand(count, device="cuda")
    replay(lambda: result_of("no_bound", torch.empty_like(source), source))


def right_kernels(count):
    out, source = pair(count)
    extension("correct", out, source, count)
    torch.testing.assert_close(out, 2 * source)
    extension("scatter_add", *padded_indexes(count, 1))
    copy_below[(1,)](*pair(count), count)
    count_indexes[(1,)](*padded_indexes(count, 1))
    total = replay(lambda: result_of("correct", torch.empty_like(source), source))
    torch.testing.assert_close(total, (2 * source + 1).sum().item(), rtol=1e-4, atol=0)


def right_unwritten_tail(count):
    """Without GUARD, each output would get the memory of a correct one."""
    for kernel in ("correct", "whole_warps_only") * 3:
        out, source = torch.empty(count + 1, device="cuda"), torch.ones(count + 1, device="cuda")
        extension(kernel, out, source, count + 1)
        assert torch.equal(out, 2 * source) == (kernel == "correct")
        del out, source
    for dtype in (torch.half, torch.bfloat16, torch.double, torch.float8_e4m3fn, torch.float8_e5m2):
        assert torch.empty(count * 1001, dtype=dtype, device="cuda").double().isnan().all()


def right_memory_cost(count):
    before = torch.cuda.memory_allocated()
    tensor = torch.empty(count, device="cuda")
    assert torch.cuda.memory_allocated() - before < tensor.nbytes + 1024


def right_side_stream(count):
    """The side stream needs no wait for memory that is idle. With cudaMallocAsync it would."""
    if torch.cuda.get_allocator_backend() == "native":
        side = torch.cuda.Stream()
        torch.cuda.synchronize()
        torch.cuda._sleep(10**8)
        out = torch.empty(count, device="cuda")
        with torch.cuda.stream(side):
            out.fill_(1)
        torch.cuda.synchronize()
        assert out.sum().item() == count


def main():
    count_findings = ctypes.CDLL(None).gpucheck_finding_count
    for name, case in [item for item in globals().items() if item[0].startswith(("wrong_", "right_"))]:
        os.environ["PYTEST_CURRENT_TEST"] = name
        for size in SIZES:
            before = count_findings(None)
            try:
                case(size)
            except Exception:
                print(name, size, traceback.format_exc())
            torch.ones(1, device="cuda").item()
            if (found := count_findings(None) - before) != name.startswith("wrong_"):
                print(name, size, "has", found, "findings")


if __name__ == "__main__":
    main()
