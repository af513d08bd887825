"""Python programs on the Driver API, for two devices. `driver_programs.py NAME` runs one, which checks itself."""

import sys


def numba_kernel():
    import numpy

    numpy.row_stack = numpy.vstack  # Numba still wants it
    from numba import cuda

    @cuda.jit
    def add_one(data):
        data[cuda.grid(1)] += 1

    assert len(cuda.gpus) == 2
    for index, gpu in enumerate(cuda.gpus):
        with gpu:
            data = cuda.to_device(numpy.zeros(32))
            add_one[1, 32](data)
            assert data.copy_to_host().sum() == 32 and int(cuda.get_current_device().id) == index


def bindings():
    from cuda.bindings import driver

    def call(function, *arguments):
        result, *answers = function(*arguments)
        assert result == driver.CUresult.CUDA_SUCCESS, (function, result)
        return answers[0] if answers else None

    call(driver.cuInit, 0)
    assert call(driver.cuDeviceGetCount) == 2
    for device in (1, 0):
        call(driver.cuCtxSetCurrent, context := call(driver.cuDevicePrimaryCtxRetain, device))
        # Versions 13.2 and 13.3 misread a pointer's DEVICE_ORDINAL from any driver.
        owner = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_CONTEXT
        assert int(call(driver.cuPointerGetAttribute, owner, call(driver.cuMemAlloc, 256))) == int(context)
        assert int(call(driver.cuCtxGetDevice)) == device


def cupy_sees_one():
    import cupy

    assert cupy.cuda.runtime.getDeviceCount() == 1 and cupy.asnumpy(cupy.asarray([1, 2])).sum() == 3


if __name__ == "__main__":
    globals()[sys.argv[1]]()
