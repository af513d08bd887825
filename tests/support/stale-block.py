"""Fills a pool's block after its free, each step through as many frames of a framework as the argument says."""

import ctypes
import sys

driver, process = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(None)
context, block = ctypes.c_void_p(), ctypes.c_void_p()
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)
driver.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(4096))

FRAMEWORK = "def call(depth, work, *values): return call(depth - 1, work, *values) if depth else work(*values)"
framework = {}
exec(compile(FRAMEWORK, "/env/site-packages/framework.py", "exec"), framework)
call, depth, size = framework["call"], int(sys.argv[1]), ctypes.c_size_t(512)

# The same frames of the framework lead to other lines first.
call(depth, process.gpucheck_pool_alloc, block, size)
call(depth, process.gpucheck_pool_free, block)
call(depth, process.gpucheck_pool_alloc, block, size)  # line A
call(depth, process.gpucheck_pool_free, block)  # line B
driver.cuMemsetD8_v2(block, 0, size)
