"""A bad call from an __init__ that has run often enough for the interpreter to inline it."""

import ctypes

driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0)


class Waiter:
    def __init__(self, bad):
        if bad:
            driver.cuEventSynchronize(None)


def make(bad):
    return Waiter(bad)


for count in range(200):
    make(count == 199)
