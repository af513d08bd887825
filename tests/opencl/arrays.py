"""A PyOpenCL program. With an argument, it makes a mistake."""

import sys

import numpy
import pyopencl
import pyopencl.array
from pyopencl.scan import InclusiveScanKernel

context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])
queue = pyopencl.CommandQueue(context)
data = pyopencl.array.to_device(queue, numpy.arange(1000, dtype=numpy.int32))
print(pyopencl.array.sum(data * 2 + 1).get())
print(InclusiveScanKernel(context, numpy.int32, "a + b", neutral="0")(data).get()[-1])

program = pyopencl.Program(context, "kernel void clear(global int *data) { data[get_local_id(0)] = 0; }").build()
program.clear(queue, (8,), (8,), data.data, global_offset=(2**64 - 4 if sys.argv[1:] else 4,)).wait()  # the mistake
print(data.get()[:10])
