"""Framework programs. `programs.py NAME` runs one; what it prints must not change under gpucheck."""

import sys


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


def cupy_kernel(signature, name="add_one"):
    import cupy

    return cupy.RawKernel(f"{signature} {{ data[threadIdx.x] += 1; }}", name)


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


if __name__ == "__main__":
    globals()[sys.argv[1]]()
