"""Framework programs. `programs.py NAME` runs one; what it prints must not change under gpucheck."""

import sys
import types


def seeded_torch():
    import torch

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    return torch


def make_training_step(torch):
    nn = torch.nn
    convolution = nn.Sequential(nn.Conv2d(3, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten(2))
    model = nn.Sequential(convolution, nn.TransformerEncoderLayer(256, 4, 512, dropout=0, batch_first=True)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    images = torch.randn(8, 3, 16, 16).cuda()

    def step():
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            loss = model(images)[:, :, 0].square().mean()
        loss.backward()
        optimizer.step()
        return loss

    return step


def torch_training():
    torch = seeded_torch()
    step = make_training_step(torch)
    print([f"{step().item():.3f}" for _ in range(3)])
    print(f"{torch.fft.rfft(torch.ones(4, 1000, device='cuda')).abs().sum().item():.0f}")


def torch_profiled():
    """Prints how many kernels the profiler saw in the whole process."""
    torch = seeded_torch()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        step = make_training_step(torch)
        for _ in range(3):
            step()
        torch.cuda.synchronize()
    on_gpu = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    print(sum(not event.name.startswith(("Memcpy", "Memset", "Optimizer.")) for event in on_gpu))


def torch_compile_with_graphs():
    torch = seeded_torch()
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU(), torch.nn.LayerNorm(64)).cuda()
    compiled = torch.compile(model, mode="reduce-overhead")
    with torch.no_grad():
        print([f"{compiled(torch.randn(32, 64, device='cuda')).abs().sum().item():.1f}" for _ in range(5)])


def jax_training():
    import jax
    import jax.numpy as jnp

    @jax.jit
    def step(weights, x):
        return weights - 0.1 * jax.grad(lambda w: jnp.tanh(x @ w).sum())(weights)

    assert jax.default_backend() == "gpu"
    weights = jnp.eye(64)
    for _ in range(5):
        weights = step(weights, jnp.ones((16, 64)))
    print(f"{jnp.sort(weights.ravel()).sum():.0f}")


def cupy_kernel(signature):
    import cupy

    code = f"{signature} {{ data[threadIdx.x] += 1; }}"
    return cupy.RawModule(code=code, name_expressions=["add_one"]).get_function("add_one")


def cupy_arrays():
    import cupy

    data = cupy.arange(64, dtype="float32")
    cupy_kernel('extern "C" __global__ void add_one(float *data)')((1,), (64,), (data,))
    print(float((data.reshape(8, 8) @ data.reshape(8, 8)).sum()), float(abs(cupy.fft.fft(data))[0]))


def cupy_zero_grid():
    """Calling a RawKernel turns a grid of 0 into 1, so this goes through CuPy's own launch call."""
    import cupy

    kernel = cupy.RawKernel('extern "C" __global__ void nothing() {}', "nothing")
    kernel((0,), (64,), ())
    try:
        cupy.cuda.driver.launchKernel(kernel.kernel.ptr, 0, 1, 1, 64, 1, 1, 0, 0, 0, 0)
    except cupy.cuda.driver.CUDADriverError as error:
        print(error)


def numba_kernel():
    import numpy

    numpy.row_stack = numpy.vstack
    from numba import cuda

    @cuda.jit
    def double(data):
        data[cuda.grid(1)] *= 2

    data = cuda.to_device(numpy.arange(128.0))
    double[2, 64](data)
    print(data.copy_to_host().sum())


def triton_copy(source, target):
    global tl
    import triton
    import triton.language as tl

    @triton.jit
    def copy(source, target, size: tl.constexpr):
        offsets = tl.arange(0, size)
        tl.store(target + offsets, tl.load(source + offsets))

    copy[(1,)](source, target, 256)


def triton_kernel():
    torch = seeded_torch()
    target = torch.zeros(256, device="cuda")
    triton_copy(torch.arange(256.0, device="cuda"), target)
    print(target.sum().item())


def print_failure(action):
    try:
        action()
    except Exception as error:
        print(type(error).__name__)


def launch_on_host_tensor(signature):
    import cupy

    tensor = seeded_torch().zeros(64)
    cupy.arange(4).sum()
    cupy_kernel(signature)((1,), (64,), (tensor.data_ptr(),))
    print_failure(cupy.cuda.runtime.deviceSynchronize)


def cupy_host_tensor_cxx():
    launch_on_host_tensor("__global__ void add_one(float *data)")


def cupy_host_tensor_c():
    launch_on_host_tensor('extern "C" __global__ void add_one(float *data)')


def triton_freed_tensor():
    """Triton takes anything with a data_ptr and a dtype, and makes sure only that the driver knows the address."""
    torch = seeded_torch()
    source, target = torch.zeros(256, device="cuda"), torch.zeros(256, device="cuda")
    stale = types.SimpleNamespace(data_ptr=target.data_ptr().__int__, dtype=target.dtype)
    del target
    triton_copy(source, stale)


def torch_streams_and_cache():
    torch = seeded_torch()
    step, side = make_training_step(torch), torch.cuda.Stream()
    for _ in range(3):
        print(f"{step().item():.3f}")
        data = torch.ones(1 << 22).pin_memory().cuda(non_blocking=True)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            total = (data * 2).cumsum(0)[7]
        data.record_stream(side)
        del data
        side.synchronize()
        print(total.item())
        torch.cuda.empty_cache()


def torch_nccl():
    torch = seeded_torch()
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1, device_id=torch.device("cuda:0"))
    data = torch.ones(1024, device="cuda")
    torch.distributed.all_reduce(data)
    torch.distributed.all_gather([torch.empty_like(data)], data)
    print(data.sum().item())
    torch.distributed.destroy_process_group()


def torch_graphs_sharing_a_pool():
    torch = seeded_torch()
    model, data = torch.nn.Linear(64, 64).cuda(), torch.ones(8, 64, device="cuda")
    pool, graphs, outputs = torch.cuda.graph_pool_handle(), [], []
    with torch.no_grad():
        model(data)
        for scale in (1, 2, 3):
            graphs.append(torch.cuda.CUDAGraph())
            with torch.cuda.graph(graphs[-1], pool=pool):
                outputs.append((model(data * scale).relu() + 1).sum())
    for _ in range(2):
        torch.cuda.empty_cache()
        for graph, output in zip(graphs, outputs):
            graph.replay()
            print(f"{output.item():.1f}")


def torch_graph_escape():
    torch = seeded_torch()
    kernel = cupy_kernel('extern "C" __global__ void add_one(float *data)')
    data = torch.zeros(64, device="cuda")
    kernel((1,), (64,), (data.data_ptr(),))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        data.mul_(2)
        kernel((1,), (64,), (data.data_ptr(),))
    graph.replay()
    print(data[0].item())


def torch_graph_freed_tensor():
    torch = seeded_torch()
    weights, graph = torch.ones(8 << 20, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        weights.mul_(2)
    del weights
    torch.cuda.empty_cache()
    graph.replay()
    print_failure(torch.cuda.synchronize)


def cupy_async_pool():
    import cupy

    cupy.cuda.set_allocator(cupy.cuda.MemoryAsyncPool().malloc)
    for stream in (cupy.cuda.Stream.null, cupy.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)):
        with stream:
            print(float(cupy.sort(cupy.arange(100000.0)[::-1] * 2).sum()))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
