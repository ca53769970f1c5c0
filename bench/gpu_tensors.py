"""Softmax and squared difference on an NVIDIA card, beside PyTorch and a copy of the same bytes.

Tensors are in the card's memory. Each figure is the median of several rounds of calls that run back
to back, so it leaves out the host's time to enqueue them; pytorch.py gives that.
"""

import argparse
import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p
from statistics import median

import torch

import bellmix
from bellmix._capi import DTYPES, Compute, lib
from bellmix._capi.tensor import Tensor
from measure import Record, print_table, seconds

Shape = tuple[int, ...]

# Shapes and axes. A group of the last does not fit on chip.
SHAPES: list[tuple[Shape, int]] = [
    ((4_000_000, 10), 1),
    ((262144, 256), 1),
    ((32768, 4096), 1),
    ((4096, 32768), 1),
    ((1024, 131072), 1),
    ((64, 21, 256, 256), 1),
    ((4096, 16384), 0),
    ((2**26,), 0),
]
MORE_SHAPES: list[tuple[Shape, int]] = [
    ((16_000_000, 3), 1),
    ((8_000_000, 8), 1),
    ((2_000_000, 32), 1),
    ((1_500_000, 47), 1),
    ((600_000, 100), 1),
    ((300_000, 197), 1),
    ((65536, 1000), 1),
    ((2048, 50257), 1),
    ((512, 262144), 1),
    ((64, 1_000_000), 1),
    ((16384, 100, 49), 1),
    ((32, 150, 129, 129), 1),
    ((256, 512, 512), 1),
    ((100_000, 1000), 0),
    ((16_000_000, 4), 0),
]
PAIRS: list[tuple[Shape, Shape]] = [
    ((8192, 8192), (8192, 8192)),
    ((8192, 8192), (8192,)),
    ((8192, 8192), (8192, 1)),
    ((4096, 1, 64), (256, 64)),
    ((16_000_000, 3), (3,)),
]
ROUNDS, CALLS = 5, 10
PIECE = 1 << 22
SLOW_MS = 5  # a call that takes longer is timed once
HEAD_START = 4_000_000  # cycles that the card idles for, while the host enqueues a round


def cuda_ms(call: Callable[[], object]) -> float:
    def one_round(calls: int) -> float:
        began, ended = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(HEAD_START)
        began.record()
        for _ in range(calls):
            call()
        ended.record()
        ended.synchronize()
        return float(began.elapsed_time(ended)) / calls

    call()
    once = one_round(1)
    return once if once > SLOW_MS else median(one_round(CALLS) for _ in range(ROUNDS))


class OpenCL:
    """The first platform's first GPU, with buffers and a queue of our own."""

    def __init__(self) -> None:
        self.cl = cl = ctypes.CDLL("libOpenCL.so.1")
        for function in (cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer):
            function.restype = c_void_p
        platform, device, gpu = c_void_p(), c_void_p(), c_uint64(4)
        cl.clGetPlatformIDs(c_uint(1), byref(platform), None)
        if cl.clGetDeviceIDs(platform, gpu, c_uint(1), byref(device), None):
            raise SystemExit("OpenCL has no GPU here; run with --no-opencl")
        self.context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
        self.queue = c_void_p(cl.clCreateCommandQueue(self.context, device, c_uint64(0), None))
        self.compute = Compute(device=b"opencl", queue=self.queue)

    def buffer_like(self, array: torch.Tensor, buffers: ExitStack) -> Tensor:
        """A buffer of the array's shape and type, filled with repeats of its start."""
        start, blocking = array.flatten()[:PIECE].cpu(), c_uint(1)
        data = self.cl.clCreateBuffer(self.context, c_uint64(0), c_size_t(array.nbytes), None, None)
        buffers.callback(self.cl.clReleaseMemObject, c_void_p(data))
        for offset in range(0, array.nbytes, start.nbytes):
            span = c_size_t(offset), c_size_t(min(start.nbytes, array.nbytes - offset))
            source = c_void_p(start.data_ptr())
            self.cl.clEnqueueWriteBuffer(
                self.queue, c_void_p(data), blocking, *span, source, 0, None, None
            )
        dtype = DTYPES.index(str(array.dtype).removeprefix("torch."))
        return Tensor(
            data=data, dtype=dtype, rank=array.ndim, shape=tuple(array.shape), on_device=True
        )

    def ms(self, call: Callable[..., object], *arrays: torch.Tensor) -> float:
        """`call` gets a tensor for each array. The host's clock needs longer rounds."""

        def one_round() -> None:
            for _ in range(4 * CALLS):
                call(*tensors)
            self.cl.clFinish(self.queue)

        with ExitStack() as buffers:
            tensors = [self.buffer_like(array, buffers) for array in arrays]
            one_round()
            return median(seconds(one_round) for _ in range(3)) * 1e3 / (4 * CALLS)


def logits(shape: Shape, dtype: str) -> torch.Tensor:
    return torch.empty(shape, dtype=getattr(torch, dtype), device="cuda").uniform_(-10, 10)


def softmax(shape: Shape, axis: int, dtype: str, opencl: OpenCL | None) -> Record:
    x = logits(shape, dtype)
    out = torch.empty_like(x)
    copy = cuda_ms(lambda: out.copy_(x))
    ms = {
        "CUDA": cuda_ms(lambda: bellmix.softmax(x, axis, out)),
        "PyTorch": cuda_ms(lambda: torch.softmax(x, axis, out=out)),
    }
    if opencl:
        ms["OpenCL"] = opencl.ms(
            lambda x, out: lib.bmx_softmax(x, 1 << axis, opencl.compute, out), x, out
        )
    shares = {f"{name}, % of copy": round(100 * copy / time) for name, time in ms.items()}
    return {"shape": shape, "axis": axis, "type": dtype, "CUDA, ms": ms["CUDA"], **shares}


def difference(left: Shape, right: Shape, dtype: str, opencl: OpenCL | None) -> Record:
    a, b = logits(left, dtype), logits(right, dtype)
    out = a + b
    add = cuda_ms(lambda: torch.add(a, b, out=out))
    ms = {"CUDA": cuda_ms(lambda: bellmix.squared_difference(a, b, out))}
    if opencl:
        ms["OpenCL"] = opencl.ms(
            lambda a, b, out: lib.bmx_squared_difference(a, b, opencl.compute, out), a, b, out
        )
    shares = {f"{name}, % of add": round(100 * add / time) for name, time in ms.items()}
    return {"a": left, "b": right, "type": dtype, "CUDA, ms": ms["CUDA"], **shares}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--types", nargs="+", default=["float32", "float16"])
    parser.add_argument("--more", action="store_true", help="add awkward shapes")
    parser.add_argument("--no-opencl", action="store_true")
    options = parser.parse_args()
    torch.manual_seed(0)
    opencl = None if options.no_opencl else OpenCL()
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}\n")
    shapes = SHAPES + MORE_SHAPES if options.more else SHAPES
    print_table([softmax(*case, dtype, opencl) for dtype in options.types for case in shapes])
    print_table([difference(*pair, dtype, opencl) for dtype in options.types for pair in PAIRS])


if __name__ == "__main__":
    main()
