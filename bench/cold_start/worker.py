"""Launches each kernel of an OpenCL source or binary once, on the first device.

It prints the seconds that this took, the bytes by which the peak memory grew, and a checksum of the results.
"""

import ctypes
import resource
import sys
import time
import zlib
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

ITEMS, GROUP, MAX_KERNELS = 256, 64, 10_000
DEFAULT_DEVICE, COPY_HOST_POINTER = 1, 1 << 5


def check(status: int) -> None:
    if status:
        sys.exit(f"OpenCL gave the error {status}")


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


class OpenCl:
    def __init__(self) -> None:
        self.api = ctypes.CDLL("libOpenCL.so.1")
        platform, self.device = c_void_p(), c_void_p()
        check(self.api.clGetPlatformIDs(1, byref(platform), None))
        check(self.api.clGetDeviceIDs(platform, c_uint64(DEFAULT_DEVICE), 1, byref(self.device), None))
        self.context = self.create("Context", None, 1, byref(self.device), None, None)
        self.queue = self.create("CommandQueue", self.context, self.device, c_uint64(0))

    def create(self, what: str, *arguments: object) -> c_void_p:
        function, status = self.api[f"clCreate{what}"], ctypes.c_int()
        function.restype = c_void_p
        handle = function(*arguments, byref(status))
        check(status.value)
        return c_void_p(handle)

    def kernels_in(self, file: Path) -> list[c_void_p]:
        contents = file.read_bytes()
        text, size = byref(c_char_p(contents)), byref(c_size_t(len(contents)))
        if file.suffix == ".cl":
            program = self.create("ProgramWithSource", self.context, 1, text, size)
        else:
            program = self.create("ProgramWithBinary", self.context, 1, byref(self.device), size, text, None)
        check(self.api.clBuildProgram(program, 0, None, None, None, None))
        handles, count = (c_void_p * MAX_KERNELS)(), c_uint32()
        check(self.api.clCreateKernelsInProgram(program, MAX_KERNELS, handles, byref(count)))
        return [c_void_p(handle) for handle in handles[: count.value]]

    def checksum_of(self, kernel: c_void_p) -> int:
        words = (c_uint32 * ITEMS)(*(i * 2654435761 % 2**32 for i in range(ITEMS)))
        size, zero = c_size_t(ctypes.sizeof(words)), c_size_t(0)
        buffer = self.create("Buffer", self.context, c_uint64(COPY_HOST_POINTER), size, words)
        check(self.api.clSetKernelArg(kernel, 0, c_size_t(ctypes.sizeof(buffer)), byref(buffer)))
        sizes = byref(c_size_t(ITEMS)), byref(c_size_t(GROUP))
        check(self.api.clEnqueueNDRangeKernel(self.queue, kernel, 1, None, *sizes, 0, None, None))
        check(self.api.clEnqueueReadBuffer(self.queue, buffer, 1, zero, size, words, 0, None, None))
        return zlib.crc32(bytes(words))


def main() -> None:
    start, memory = time.perf_counter(), peak_bytes()
    runtime = OpenCl()
    checksum = sum(runtime.checksum_of(kernel) for kernel in runtime.kernels_in(Path(sys.argv[1])))
    print(time.perf_counter() - start, peak_bytes() - memory, checksum)


if __name__ == "__main__":
    main()
