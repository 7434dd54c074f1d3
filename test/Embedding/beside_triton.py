"""Calls libtile from a process in which PyTorch and Triton, with its own LLVM, work.

It needs a GPU, so lit does not run it:  python3 beside_triton.py build/lib/libtile.so
"""

import ctypes
import sys
import threading
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

import torch
import triton
import triton.language as tl


class Argument(ctypes.Structure):
    _fields_ = [
        ("kind", c_int32),
        ("type", c_int32),
        ("rank", c_size_t),
        ("data", c_void_p),
        ("sizes", c_void_p),
        ("strides", c_void_p),
        ("integer", c_int64),
        ("real", c_double),
    ]


class LaunchOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("stream", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
    ]


# Triton would evaluate an annotation of `x`.
def add_to(x, amount: tl.constexpr, size: tl.constexpr):  # type: ignore[no-untyped-def]
    places = x + tl.program_id(0) * size + tl.arange(0, size)
    tl.store(places, tl.load(places) + amount)


def check_triton(amount: int) -> None:
    """Each new amount makes Triton compile."""
    x = torch.zeros(1024, device="cuda")
    triton.jit(add_to)[(4,)](x, amount, 256)
    assert bool((x == amount).all())


class Tile:
    def __init__(self, path: str) -> None:
        # Global binding is the worst case for clashes with another LLVM.
        self.library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
        self.library.tileErrorGetMessage.restype = c_char_p
        self.library.tileDLTensor.restype = Argument
        self.library.tileCompileOptionsCreate.restype = c_void_p
        self.device = c_void_p()
        self.call("tileDeviceOpenContext", None, byref(self.device))
        self.options = c_void_p(self.library.tileCompileOptionsCreate())
        self.library.tileCompileOptionsSetDevice(self.options, self.device)
        self.library.tileCompileOptionsSetCaching(self.options, 0)

    def call(self, name: str, *arguments: Any) -> None:
        function = getattr(self.library, name)
        function.restype = c_void_p
        if error := c_void_p(function(*arguments)):
            message = self.library.tileErrorGetMessage(error).decode()
            self.library.tileErrorDestroy(error)
            raise RuntimeError(message)

    def load(self, request: str) -> c_void_p:
        plan, program = c_void_p(), c_void_p()
        self.call("tileCompileRequest", request.encode(), self.options, byref(plan))
        self.call("tileProgramLoad", self.device, plan, None, byref(program))
        self.library.tilePlanDestroy(plan)
        return program

    def launch(self, program: c_void_p, *tensors: Any, own_workspace: bool = False) -> int:
        """Runs on PyTorch's current stream, and returns the bytes of workspace."""
        get_pointer = ctypes.pythonapi.PyCapsule_GetPointer
        get_pointer.restype, get_pointer.argtypes = c_void_p, [ctypes.py_object, c_char_p]
        capsules = [torch.utils.dlpack.to_dlpack(tensor) for tensor in tensors]
        arguments = (Argument * len(tensors))(
            *(self.library.tileDLTensor(c_void_p(get_pointer(c, b"dltensor"))) for c in capsules)
        )
        count, needed = c_size_t(len(tensors)), c_size_t()
        self.call("tileProgramGetWorkspaceBytes", program, arguments, count, byref(needed))
        stream = torch.cuda.current_stream().cuda_stream
        options = LaunchOptions(ctypes.sizeof(LaunchOptions), stream)
        if own_workspace:
            workspace = torch.empty(needed.value, dtype=torch.uint8, device="cuda")
            options.workspace, options.workspace_bytes = workspace.data_ptr(), needed.value
        self.call("tileProgramLaunch", program, arguments, count, byref(options))
        return needed.value


def make_operands(m: int, n: int, k: int, dtype: Any) -> tuple[Any, Any, Any]:
    """Small integers, whose products are exact."""
    a, b = (torch.randint(-2, 3, (rows, k), device="cuda").to(dtype) for rows in (m, n))
    return a, b, torch.full((m, n), torch.nan, device="cuda")


def report(what: str, a: Any, b: Any, c: Any) -> None:
    torch.cuda.synchronize()
    assert torch.equal(c.double(), a.double() @ b.double().T), what
    print("right:", what)


def main() -> None:
    check_triton(1)
    tile = Tile(sys.argv[1])
    general = tile.load("gemm m=? n=? k=? dtype=bf16 out=f32")
    check_triton(2)
    a, b, c = make_operands(300, 260, 200, torch.bfloat16)
    tile.launch(general, a, b, c)
    report("between two compilations by Triton", a, b, c)

    c.fill_(torch.nan)
    torch.cuda.synchronize()
    thread = threading.Thread(target=tile.launch, args=(general, a, b, c))
    thread.start()
    check_triton(3)
    thread.join()
    report("from a new thread", a, b, c)

    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        a.neg_()
        tile.launch(general, a, b, c)
    report("after slow work on a stream", a, b, c)

    for own_workspace in (False, True):
        split = tile.load("gemm m=64 n=64 k=16384 dtype=f16 out=f32")
        a, b, c = make_operands(64, 64, 16384, torch.float16)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            assert tile.launch(split, a, b, c, own_workspace=own_workspace) > 0
        assert bool(c.isnan().all()), "capturing runs nothing"
        for replay in range(2):
            a.neg_()
            graph.replay()
            report(f"replay {replay} of a first launch, {own_workspace=}", a, b, c)

    a, b, c = make_operands(128, 128, 64, torch.float8_e4m3fn)
    tile.launch(tile.load("gemm m=128 n=128 k=64 dtype=e4m3 out=f32"), a, b, c)
    report("fp8 through DLPack", a, b, c)

    for wrong, words in ((a.cpu(), "not in CUDA's memory"), (a, "an array of e4m3")):
        try:
            tile.launch(general, wrong, b, c)
            raise AssertionError("a wrong tensor was taken")
        except RuntimeError as error:
            assert words in str(error), error
    check_triton(4)
    print("all right on the", torch.cuda.get_device_name())


if __name__ == "__main__":
    main()
