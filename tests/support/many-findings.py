"""Usage: many-findings.py COUNT DEPTH. Makes COUNT findings, each in code of its own, under 2 * DEPTH more frames.

It prints how many bytes the process has written by then.
"""

import ctypes
import sys
from pathlib import Path

driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0)


def descend(depth, number):
    if depth:
        return list(map(lambda _: descend(depth - 1, number), [0]))  # noqa: C417 - for the native frames
    return exec(compile("driver.cuEventSynchronize(None)", f"/src/test_{number}.py", "exec"))


for number in range(int(sys.argv[1])):
    descend(int(sys.argv[2]), number)
print(dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())["wchar"])
