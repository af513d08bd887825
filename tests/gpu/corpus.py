"""Correct programs, on which gpucheck has to be silent. `corpus.py NAME` runs one, and prints its results."""

import os
import sys

from programs import seeded_torch


def show(*values):
    print(*(f"{float(value):.2g}" for value in values))


def show_device_memory():
    import pynvml

    pynvml.nvmlInit()
    processes = pynvml.nvmlDeviceGetComputeRunningProcesses(pynvml.nvmlDeviceGetHandleByIndex(0))
    used = sum(p.usedGpuMemory for p in processes if p.pid == os.getpid())
    assert used, "NVML does not list this process: in a container, share the host's process ids"
    # How much the driver's pool keeps spare differs between identical runs.
    if (torch := sys.modules.get("torch")) and torch.cuda.get_allocator_backend() == "cudaMallocAsync":
        used -= torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    print("MiB on the device:", used >> 20)


def train(torch, model, loss_of):
    optimizer, scaler = torch.optim.AdamW(model.cuda().parameters(), 1e-5, fused=True), torch.amp.GradScaler()
    for _ in range(2):
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            loss = loss_of(model)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    show(loss.item())


def torchvision_models():
    import torchvision

    torch = seeded_torch()
    images, labels = torch.randn(4, 3, 224, 224, device="cuda"), torch.arange(4, device="cuda")
    for name in ("resnet18", "mobilenet_v3_small", "efficientnet_b0", "convnext_tiny", "swin_t"):
        train(torch, torchvision.models.get_model(name), lambda m: torch.nn.functional.cross_entropy(m(images), labels))
    boxes = torch.rand(100, 4, device="cuda").cumsum(1)
    show(len(torchvision.ops.nms(boxes, boxes[:, 0], 0.5)))
    torch.cuda.empty_cache()


def transformers_models():
    import transformers as t

    torch = seeded_torch()
    tokens = torch.randint(3, 500, (2, 48), device="cuda")
    sizes = {"vocab_size": 512, "num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 128}
    for model in (
        t.BertForMaskedLM(t.BertConfig(**sizes, intermediate_size=256)),
        t.T5ForConditionalGeneration(t.T5Config(vocab_size=512, d_model=64, num_layers=2, decoder_start_token_id=0)),
        t.GPT2LMHeadModel(t.GPT2Config(vocab_size=512, n_layer=2, n_head=4, n_embd=128, eos_token_id=2)),
        t.LlamaForCausalLM(t.LlamaConfig(**sizes, intermediate_size=256)),
    ):
        train(torch, model, lambda m: m(input_ids=tokens, labels=tokens).loss)
    show(model.eval().generate(tokens, min_new_tokens=8, max_new_tokens=8, do_sample=True, top_k=5).numel())


def torch_libraries():
    torch = seeded_torch()
    matrix = torch.randn(3, 96, 96, device="cuda")
    positive = matrix @ matrix.mT + torch.eye(96, device="cuda")
    linalg, sparse = torch.linalg, matrix[0].relu().to_sparse_csr()
    for result in (
        *(linalg.cholesky(positive), linalg.eigh(positive)[0], linalg.svd(matrix)[1], linalg.qr(matrix)[1]),
        *(linalg.solve(positive, matrix), linalg.lstsq(positive, matrix)[0], linalg.matrix_exp(matrix / 96)),
        *(torch.fft.fftn(matrix), torch.fft.irfft(matrix, 101), sparse @ matrix[1], (sparse @ sparse).to_dense()),
        *(matrix.sort()[0], matrix.topk(5)[0], matrix.round().unique(), matrix.nonzero(), matrix[:, :0] + 1),
        torch.multinomial(matrix[0].abs(), 3),
        torch.cat([matrix[:0], matrix]),
    ):
        show(result.abs().sum())
    train(torch, torch.nn.LSTM(96, 64, 2, dropout=0.1), lambda m: m(matrix)[0].square().mean())
    train(torch, torch.nn.EmbeddingBag(96, 8), lambda m: m(matrix[0].argsort()).square().mean())


def torch_data_loaders():
    torch = seeded_torch()
    data = torch.utils.data.TensorDataset(torch.arange(256.0).reshape(64, 4))
    torch.zeros(1, device="cuda")
    for method in ("fork", "spawn"):
        loader = torch.utils.data.DataLoader(data, 8, num_workers=2, pin_memory=True, multiprocessing_context=method)
        show(sum(batch.cuda(non_blocking=True).sum() for (batch,) in loader))


def double_shared(inbox, outbox):
    import torch

    for _ in range(3):
        tensor, event = inbox.get()
        event.wait()
        tensor.mul_(2)
        torch.cuda.synchronize()
        del tensor, event
        outbox.put(None)


def torch_shared_tensors():
    torch = seeded_torch()
    context = torch.multiprocessing.get_context("spawn")
    inbox, outbox = context.Queue(), context.Queue()
    child = context.Process(target=double_shared, args=(inbox, outbox))
    child.start()
    for size in (1000, 1 << 22, 1000):
        tensor, event = torch.ones(size, device="cuda"), torch.cuda.Event(interprocess=True)
        event.record()
        inbox.put((tensor, event))
        outbox.get(timeout=120)
        show(tensor.sum())
        del tensor
        torch.cuda.ipc_collect()
        torch.cuda.empty_cache()
    child.join()


def torch_max_autotune():
    torch = seeded_torch()
    model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.GELU(), torch.nn.LayerNorm(256)).cuda().half()
    compiled, data = torch.compile(model, mode="max-autotune"), torch.randn(256, 256, device="cuda").half()
    with torch.no_grad():
        for _ in range(4):
            show(compiled(data).float().abs().mean())


def torch_data_parallel():
    torch = seeded_torch()
    distributed = torch.distributed
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    data, graph = torch.ones(8, 64, device="cuda"), torch.cuda.CUDAGraph()
    train(torch, torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64).cuda()), lambda m: m(data).mean())
    with torch.cuda.graph(graph):
        distributed.all_reduce(data.mul_(2))
    graph.replay()
    show(data.sum())
    del graph
    distributed.destroy_process_group()


def jax_libraries():
    import jax
    import jax.numpy as jnp

    images = jax.random.normal(jax.random.key(0), (2, 3, 32, 32))
    matrix = images[0, 0] @ images[0, 0].T + jnp.eye(32)
    filters = jax.grad(lambda w: jax.lax.conv(images, w, (1, 1), "SAME").var())(jnp.ones((4, 3, 3, 3)))
    looped = jax.lax.while_loop(
        lambda x: x.sum() < 1e4, lambda x: jax.lax.cond(x[0] > 9, jnp.square, jnp.exp, x), jnp.ones(8)
    )
    scanned = jax.lax.scan(lambda carry, row: (jnp.tanh(carry + row), carry), jnp.ones(32), matrix)[1]
    for result in (
        filters,
        looped,
        scanned,
        jnp.linalg.cholesky(matrix),
        jnp.linalg.eigh(matrix)[0],
        jnp.fft.fft2(matrix),
    ):
        show(jnp.abs(result).sum())


def cupy_libraries():
    import cupy
    import cupyx.scipy.ndimage
    import cupyx.scipy.sparse

    matrix = cupy.random.default_rng(0).standard_normal((64, 64))
    sparse = cupyx.scipy.sparse.csr_matrix(matrix * (matrix > 1))
    results = [cupy.linalg.inv(matrix), cupy.linalg.svd(matrix)[1], cupy.fft.fft2(matrix), (sparse @ sparse).data]
    results += [cupyx.scipy.ndimage.gaussian_filter(matrix, 2), cupy.unique(matrix.round()), matrix[::2, ::3].copy()]
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.cuda.Device().synchronize()
        matrix *= 2
        stream.begin_capture()
        matrix *= 2
        stream.end_capture().launch(stream)
        stream.synchronize()
    for result in (*results, matrix):
        show(abs(result).sum())
    cupy.get_default_memory_pool().free_all_blocks()


def numba_streams():
    import numpy

    numpy.row_stack = numpy.vstack
    from numba import cuda

    @cuda.jit
    def accumulate(data, total):
        cuda.atomic.add(total, 0, data[cuda.grid(1)])
        cuda.cg.this_grid().sync()

    stream, pinned, total = cuda.stream(), cuda.pinned_array(256), cuda.mapped_array(1)
    pinned[:], total[0] = 1, 0
    accumulate[4, 64, stream](cuda.to_device(pinned, stream=stream), total)
    stream.synchronize()
    show(total[0], cuda.reduce(lambda a, b: a + b)(numpy.arange(1000.0)))


def triton_autotuning():
    """The largest configuration needs more shared memory than the GPU has, which is how an autotuner learns that."""
    global tl
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"tile": t}, num_stages=s) for t, s in ((32, 2), (64, 3), (128, 8))], ["size"])
    @triton.jit
    def square(source, target, size, tile: tl.constexpr):
        steps = tl.arange(0, tile)
        rows, columns = tl.program_id(0) * tile + steps[:, None], tl.program_id(1) * tile + steps[None, :]
        total = tl.zeros((tile, tile), tl.float32)
        for k in range(0, size, tile):
            total += tl.dot(
                tl.load(source + rows * size + k + steps[None, :]),
                tl.load(source + (k + steps[:, None]) * size + columns),
            )
        tl.store(target + rows * size + columns, total)

    torch = seeded_torch()
    source, target = torch.ones(512, 512, device="cuda").half(), torch.empty(512, 512, device="cuda")
    square[lambda meta: (512 // meta["tile"],) * 2](source, target, 512)
    show(target.sum())


def cuda_bindings():
    import ctypes

    import numpy
    from cuda.bindings import driver

    def must(outcome):
        assert outcome[0] == driver.CUresult.CUDA_SUCCESS, outcome
        return outcome[-1]

    must(driver.cuInit(0))
    must(driver.cuCtxSetCurrent(must(driver.cuDevicePrimaryCtxRetain(0))))
    module = must(driver.cuModuleLoad(os.path.join(os.path.dirname(__file__), "../kernels/basic.ptx").encode()))
    fill, stream = must(driver.cuModuleGetFunction(module, b"_Z4fillPfi")), must(driver.cuStreamCreate(1))
    data, result = must(driver.cuMemAllocAsync(4, stream)), numpy.zeros(1, "int32")
    must(driver.cuStreamBeginCapture(stream, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
    must(driver.cuLaunchKernel(fill, 1, 1, 1, 1, 1, 1, 0, stream, ((data, 7), (None, ctypes.c_int)), 0))
    must(driver.cuGraphLaunch(must(driver.cuGraphInstantiate(must(driver.cuStreamEndCapture(stream)), 0)), stream))
    must(driver.cuMemcpyDtoHAsync(result, data, 4, stream))
    must(driver.cuMemFreeAsync(data, stream))
    must(driver.cuStreamSynchronize(stream))
    show(result[0])


# How much these take depends on which candidate wins a race.
AUTOTUNED = ("torch_max_autotune", "triton_autotuning", "jax_libraries")

if __name__ == "__main__":
    globals()[sys.argv[1]]()
    if sys.argv[1] not in AUTOTUNED:
        show_device_memory()
