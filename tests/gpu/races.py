"""PyTorch programs with one mistake each, which pass all the same. `races.py NAME` runs one.

A comment marks the line of the finding, and that of the earlier operation or free that it has to name.
"""

import sys

import torch
from programs import cupy_kernel, triton_copy

side = torch.cuda.Stream()


def settled(*shape, **options):
    tensor = torch.rand(*shape, device="cuda", **options)
    torch.cuda.synchronize()
    return tensor


def product_read_early():
    left, right = settled(256, 384, dtype=torch.half), settled(384, 128, dtype=torch.half)
    with torch.cuda.stream(side):
        product = left @ right  # earlier
    product.relu()  # finding


def input_overwritten_early():
    data = settled(300, 70)
    with torch.cuda.stream(side):
        data.t().contiguous()  # earlier
    data.zero_()  # finding


def two_writers():
    data = settled(5000)
    with torch.cuda.stream(side):
        data.mul_(2)  # earlier
    data.add_(1)  # finding


def reduction_fetched_early():
    data = settled(100, 3000)
    with torch.cuda.stream(side):
        largest = data.amax(1)  # earlier
    largest.cpu()  # finding


def triton_output_read_early():
    source, target = settled(256), settled(256)
    with torch.cuda.stream(side):
        triton_copy(source, target)  # earlier
    target.sum()  # finding


def extension_on_the_default_stream():
    kernel, data = cupy_kernel("__global__ void add_one(float *data)"), settled(64)
    with torch.cuda.stream(side):
        data.exp_()  # earlier
        kernel((1,), (64,), (data.data_ptr(),))  # finding


def prefetch_without_record_stream():
    host = torch.ones(1 << 16).pin_memory()
    with torch.cuda.stream(side):
        batch = host.cuda(non_blocking=True)
    torch.cuda.current_stream().wait_stream(side)
    kept = batch.sqrt()  # earlier
    del batch
    with torch.cuda.stream(side):
        return kept, host.cuda(non_blocking=True)  # finding


def graph_input_filled_early():
    static, fresh, graph = settled(512), settled(512), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = static.cos()
    with torch.cuda.stream(side):
        static.copy_(fresh)  # earlier
    graph.replay()  # finding
    return output


def pinned_buffer_refilled():
    host = torch.zeros(1 << 14).pin_memory()
    host.cuda(non_blocking=True).neg_()  # earlier
    host += 1
    torch.cuda.synchronize()  # finding


def graph_weights_replaced():
    data, graph = settled(64, 64), torch.cuda.CUDAGraph()
    weights = settled(64, 64)
    data @ weights
    with torch.cuda.graph(graph):
        output = data @ weights
    weights = weights + 1  # earlier
    graph.replay()  # finding
    return output


def pointer_to_a_temporary():
    kernel, data = cupy_kernel("__global__ void add_one(float *data)"), settled(16, 8)
    pointer = data.t().contiguous().data_ptr()  # earlier
    kernel((1,), (64,), (pointer,))  # finding


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    torch.cuda.synchronize()
