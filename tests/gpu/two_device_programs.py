"""Programs for two devices. `two_device_programs.py NAME SECOND` runs one on cuda:0 and the device SECOND.

What a correct one prints must be the same with SECOND=1 under --devices 2 as with SECOND=0 without gpucheck.
"""

import ctypes
import os
import subprocess
import sys
import tempfile

import torch
import torch.cuda.nccl

FIRST, SECOND = torch.device("cuda:0"), torch.device(f"cuda:{sys.argv[2]}")
BOTH = (FIRST, SECOND, FIRST)


def show(*tensors):
    print(*(f"{tensor.detach().abs().double().mean().item():.3g}" for tensor in tensors))


def copies():
    data = torch.randn(1 << 20)
    there = data.pin_memory().to(FIRST, non_blocking=True).to(SECOND)
    with torch.cuda.stream(side := torch.cuda.Stream(SECOND)):
        side.wait_stream(torch.cuda.default_stream(SECOND))
        doubled = there * 2
    side.synchronize()
    back = doubled.view(1024, 1024).t().to(FIRST, torch.float64)
    assert torch.equal(back.cpu(), (data * 2).view(1024, 1024).t().double())
    torch.cuda.empty_cache()
    show(back, torch.cat([there, there]), there.sort().values[:100])
    # The message for this asks NVML about the device, by its PCI address.
    torch.cuda.set_per_process_memory_fraction(0.01, SECOND)
    try:
        torch.empty(torch.cuda.mem_get_info(SECOND)[1] // 2, dtype=torch.uint8, device=SECOND)
    except torch.OutOfMemoryError:
        print("out of memory")


def libraries():
    functional = torch.nn.functional
    for device in BOTH:
        torch.manual_seed(0)
        a = torch.randn(256, 256, device=device)
        images = torch.randn(4, 8, 32, 32, device=device, requires_grad=True)
        convolved = functional.conv2d(images, torch.randn(16, 8, 3, 3, device=device))
        convolved.square().sum().backward()
        heads = a.view(2, 4, 128, 64).half()
        square = a @ a.t() + torch.eye(256, device=device)
        show(square, functional.linear(a.bfloat16(), a.bfloat16(), a[0].bfloat16()), convolved, images.grad)
        show(torch.fft.rfft(a), torch.linalg.cholesky(square), torch.linalg.qr(a).R, a.relu().to_sparse_csr() @ a)
        show(functional.scaled_dot_product_attention(heads, heads, heads))


def make_triton_kernel():
    global tl
    import triton
    import triton.language as tl

    @triton.jit
    def double(data):
        offsets = data + tl.arange(0, 128)
        tl.store(offsets, tl.load(offsets) * 2)

    return double


def triton_kernel():
    double = make_triton_kernel()
    for device in BOTH:
        data = torch.ones(128, device=device)
        with torch.cuda.device(device):
            double[(1,)](data)
        show(data)


def capture_and_replay():
    data, graph = torch.ones(64, 64, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        stream.wait_stream(torch.cuda.default_stream())
        data @ data
    with torch.cuda.graph(graph, stream=stream):
        result = (data @ data).sin() + 1
    for value in (2, 3):
        data.fill_(value)
        graph.replay()
        show(result)


def graphs():
    for device in BOTH:
        with torch.cuda.device(device):
            capture_and_replay()


def compiled():
    function = torch.compile(lambda data: (data.sin() * 2).softmax(-1).square())
    for device in BOTH:
        torch.manual_seed(0)
        show(function(torch.randn(32, 64, device=device)))


def split_model():
    nn = torch.nn
    front = nn.Sequential(nn.Linear(64, 256), nn.LayerNorm(256), nn.GELU()).to(FIRST)
    back = nn.TransformerEncoderLayer(256, 4, 512, dropout=0, batch_first=True).to(SECOND)
    optimizer = torch.optim.AdamW([*front.parameters(), *back.parameters()])
    data = torch.randn(8, 16, 64).to(FIRST)
    for _ in range(3):
        optimizer.zero_grad()
        loss = back(front(data).to(SECOND))[:, :, 0].square().mean()
        loss.backward()
        optimizer.step()
        show(loss, front[0].weight.grad)


def gloo_ranks():
    """This process is rank 0, and a fork that it makes before CUDA starts is rank 1."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.NamedTemporaryFile(delete=False) as store:
        child = os.fork()
    rank = 0 if child else 1
    torch.cuda.set_device(BOTH[rank])
    torch.distributed.init_process_group("gloo", init_method=f"file://{store.name}", rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(32, 32).cuda())
    model(torch.full((4, 32), rank + 1.0).cuda()).square().sum().backward()
    if child:
        show(model.module.weight.grad)
    torch.distributed.destroy_process_group()
    assert not child or os.waitpid(child, 0)[1] == 0


def extension():
    library = ctypes.CDLL(os.environ["EXTENSION"])
    for device in BOTH:
        data = torch.arange(32.0, device=device)
        with torch.cuda.device(device):
            assert library.launch_add_one(ctypes.c_void_p(data.data_ptr()), 32) == 0
            assert library.launch_reverse(ctypes.c_void_p(data.data_ptr()), 32, True) == 0
        show(data[:4])


def identities():
    import pynvml

    assert torch.cuda.device_count() == 2
    pynvml.nvmlInit()
    uuids = [f"GPU-{torch.cuda.get_device_properties(index).uuid}" for index in range(2)]
    for index, uuid in enumerate(uuids):
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        assert pynvml.nvmlDeviceGetUUID(handle) == uuid
        assert pynvml.nvmlDeviceGetPciInfo(handle).bus == torch.cuda.get_device_properties(index).pci_bus_id
        assert pynvml.nvmlDeviceGetMemoryInfo(handle).total > 0
    assert uuids[0] != uuids[1] and not torch.cuda.can_device_access_peer(0, 1)
    assert subprocess.check_output(["nvidia-smi", "--list-gpus"], text=True).startswith("GPU 0")


def chosen_device():
    """Its CUDA_VISIBLE_DEVICES is 1."""
    import pynvml

    assert torch.cuda.device_count() == 1 and torch.ones(4, device="cuda").sum().item() == 4
    pynvml.nvmlInit()
    uuid = pynvml.nvmlDeviceGetUUID(pynvml.nvmlDeviceGetHandleByIndex(1))
    assert uuid == f"GPU-{torch.cuda.get_device_properties(0).uuid}" and os.environ["CUDA_VISIBLE_DEVICES"] == "1"


def extension_without_guard():
    torch.ones(1, device=FIRST)
    data = torch.ones(32, device=SECOND)
    ctypes.CDLL(os.environ["EXTENSION"]).launch_add_one(ctypes.c_void_p(data.data_ptr()), 32)


def opt_in_made_once():
    library = ctypes.CDLL(os.environ["EXTENSION"])
    for device in (FIRST, SECOND):
        with torch.cuda.device(device):
            data = torch.ones(32, device=device)
            library.launch_reverse(ctypes.c_void_p(data.data_ptr()), 32, device == FIRST)


def triton_without_guard():
    torch.ones(1, device=FIRST)
    data = torch.ones(128, device=SECOND)
    make_triton_kernel()[(1,)](data)  # the line of triton_without_guard


def function_cached_across_devices():
    cached = make_triton_kernel()[(1,)](torch.ones(128, device=FIRST))
    with torch.cuda.device(SECOND):
        cached[(1, 1, 1)](torch.ones(128, device=SECOND))  # the line of function_cached_across_devices


def nccl_across_devices():
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    torch.cuda.nccl.all_reduce([torch.ones(4, device=FIRST), torch.ones(4, device=SECOND)])


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    globals()[sys.argv[1]]()
