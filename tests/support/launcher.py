"""Makes bad launches through ctypes, with and without the GIL."""

import ctypes
import os
import threading


def load(kind):
    driver = kind("libcuda.so.1")
    context, module, function = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    driver.cuModuleLoad(ctypes.byref(module), os.fsencode(os.environ["SOURCE_DIR"]) + b"/tests/kernels/basic.ptx")
    driver.cuModuleGetFunction(ctypes.byref(function), module, b"empty")
    return driver, function


# As if it were part of an installed package.
FRAMEWORK = "def launch(driver, f): driver.cuLaunchKernel(f, 0, 1, 1, 1, 1, 1, 0, None, None, None)"
framework = {}
exec(compile(FRAMEWORK, "/env/site-packages/framework.py", "exec"), framework)


def without_gil():
    for _ in range(3):
        framework["launch"](*load(ctypes.CDLL))  # line A


def with_gil_é():
    framework["launch"](*load(ctypes.PyDLL))  # line B


os.environ["PYTEST_CURRENT_TEST"] = "test_a.py::test_one[x] (call)"
without_gil()
del os.environ["PYTEST_CURRENT_TEST"]
thread = threading.Thread(target=with_gil_é)
thread.start()
thread.join()
