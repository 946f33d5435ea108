"""Runs a reproducer on the host, against stand-ins for the driver, NVRTC and cuDNN.

Usage: python3 mock_gpu.py REPRODUCER CASE VALUES [FAULT]

REPRODUCER is a Python file, or LIBRARY:NAME for one of the joined C++ reproducers in a shared
library that was built against mock_frontend. VALUES is what `tensorsift oracle --inputs --json
CASE` prints. The stand-in for cuDNN exits 9 unless the inputs have exactly those values. It then
writes the oracle's outputs, and makes the mistake that FAULT names.
"""

import ctypes
import functools
import itertools
import json
import math
import os
import pathlib
import runpy
import struct
import subprocess
import sys
import tempfile
from unittest import mock

# Lets a host compiler build the kernels. Each launch calls its kernel for three threads in turn.
CUDA_ON_THE_HOST = """
#include <math.h>
#include <stdint.h>
#include <string.h>
#define __device__
#define __global__
#define __forceinline__ inline
struct { int x; } blockIdx{0}, threadIdx{0}, gridDim{1}, blockDim{3};
extern "C" void SetThread(int x) { threadIdx.x = x; }
template <typename T> void atomicAdd(T* to, T value) { *to += value; }
template <typename T> T atomicCAS(T* at, T from, T to) {
  const T old = *at;
  if (old == from) *at = to;
  return old;
}
"""
FORMATS = {"f16": "e", "f32": "f", "f64": "d", "i8": "b", "u8": "B", "i32": "i", "i64": "q"}


def e4m3(code):
    exponent, fraction = divmod(code % 128, 8)
    size = math.ldexp(fraction + (8 if exponent else 0), max(exponent, 1) - 10)
    return -size if code >= 128 else size


E4M3 = {struct.pack("d", e4m3(code)): code for code in range(256)}


def encode(kind, value):
    if math.isnan(value) and kind in ("f16", "bf16"):
        return b"\xff\x7f"
    if kind == "bf16":
        return struct.pack("f", value)[2:]
    if kind == "e5m2":
        return struct.pack("e", value)[1:]
    if kind == "e4m3":
        return bytes([E4M3.get(struct.pack("d", value), 0x7F)])
    if kind.startswith("f"):
        return struct.pack(FORMATS[kind], value)
    return struct.pack(FORMATS[kind], 0 if math.isnan(value) else int(value))


def set_result(pointer, value):
    """Stores a word through a ctypes.byref or an address, and returns CUDA's code for success."""
    is_address = isinstance(pointer, ctypes.c_size_t)
    (ctypes.c_size_t.from_address(pointer.value) if is_address else pointer._obj).value = value
    return 0


class Gpu:
    """Stands in for both the driver and NVRTC. Any other function succeeds and does nothing."""

    def __init__(self):
        self.memory = []
        self.load = ctypes.CDLL

    def __getattr__(self, name):
        return lambda *arguments: 0

    def cuMemAlloc_v2(self, address, size):
        self.memory.append(ctypes.create_string_buffer(size.value))
        return set_result(address, ctypes.addressof(self.memory[-1]))

    def cuMemAddressReserve(self, address, size, *_):
        libc = self.load(None)
        libc.mmap.restype = ctypes.c_size_t
        private_and_anonymous = 0x22
        reserved = libc.mmap(None, size, 0, private_and_anonymous, -1, ctypes.c_long())
        return set_result(address, reserved)

    def cuMemSetAccess(self, address, size, *_):
        return self.load(None).mprotect(address, size, 3)

    def cuMemsetD8_v2(self, address, byte, size):
        ctypes.memset(address.value, byte, size.value)
        return 0

    def cuMemcpyDtoH_v2(self, host, address, size):
        ctypes.memmove(host, address.value, size.value)
        return 0

    def cuMemcpyDtoHAsync_v2(self, host, address, size, _stream):
        return self.cuMemcpyDtoH_v2(host, address, size)

    def cuMemcpyHtoD_v2(self, address, host, size):
        ctypes.memmove(address.value, host, size.value)
        return 0

    def nvrtcCreateProgram(self, program, source, *_):
        with tempfile.TemporaryDirectory() as folder:
            library = f"{folder}/kernels.so"
            command = ["clang++-19", "-std=c++17", "-shared", "-fPIC", "-xc++", "-", "-o", library]
            subprocess.run([*command, "-O1"], input=CUDA_ON_THE_HOST.encode() + source, check=True)
            self.kernels = self.load(library)
        return 0

    def cuModuleGetFunction(self, kernel, module, name):
        self.kernel = getattr(self.kernels, name.decode())
        return 0

    def cuLaunchKernel(self, *launch):
        arguments = [ctypes.c_size_t.from_address(address) for address in launch[9]]
        for thread in range(3):
            self.kernels.SetThread(thread)
            self.kernel(*arguments)
        return 0


class CppGpu(Gpu):
    """The same stand-in for a C++ program, whose arguments all arrive as machine words."""

    def __init__(self, run_plan):
        super().__init__()
        self.run_plan = run_plan

    def nvrtcCreateProgram(self, program, source, *_):
        return super().nvrtcCreateProgram(program, ctypes.string_at(source.value))

    def cuModuleGetFunction(self, kernel, module, name, *_):
        return super().cuModuleGetFunction(kernel, module, ctypes.string_at(name.value))

    def cuLaunchKernel(self, *launch):
        arguments = (ctypes.c_size_t * 5).from_address(launch[9].value)
        return super().cuLaunchKernel(*launch[:9], arguments)

    def execute(self, pairs, count, *_):
        self.run_plan(dict((ctypes.c_size_t * 2 * count.value).from_address(pairs.value)))
        return 0


def elements(tensor, values, pointer):
    """Yields the address and the bytes of each element, in row-major order."""
    dim, stride = tensor["dim"], tensor["stride"]
    starts = values.get(tensor.get("ragged_offset"))
    for index, value in zip(
        itertools.product(*map(range, dim)), values[tensor["name"]], strict=True
    ):
        offset = sum(i * step for i, step in zip(index, stride, strict=True))
        if starts:
            if index[2] >= (starts[index[0] + 1] - starts[index[0]]) // stride[2]:
                continue
            offset += starts[index[0]] - index[0] * stride[0]
        code = encode(tensor["type"], float(value))
        yield pointer + offset * len(code), code


def execute(case, values, fault, pointers, turn):
    inputs, outputs = [], []
    for uid, tensor in enumerate(case["tensors"], 1):
        if uid not in pointers:
            continue
        places = list(elements(tensor, values, pointers[uid]))
        (outputs if tensor.get("output") else inputs).append(places)
        for i, (address, code) in enumerate([] if tensor.get("output") else places):
            if (got := ctypes.string_at(address, len(code))) != code:
                print(f"{tensor['name']}[{i}] is {got.hex()}, and not {code.hex()}", flush=True)
                os._exit(9)
    first = outputs[0]
    one, somewhere = (1).to_bytes(len(first[0][1]), "little"), len(first) * 5 // 11
    if fault == "last":
        first[-1] = (first[-1][0], b"\x77" * len(one))
    elif fault == "unwritten":
        del first[somewhere]
    elif fault == "varies" and turn == 1:
        first[somewhere] = (first[somewhere][0], one)
    elif fault == "before" and turn == 0:
        first.append((first[0][0] - len(one), one))
    elif fault == "overrun" and turn == 2:  # On this turn the bytes after the buffer are mapped.
        first.append((first[-1][0] + len(one), one))
    elif fault == "input":
        first.append((inputs[0][0][0], b"\x01"))
    for address, code in itertools.chain(*outputs):
        ctypes.memmove(address, code, len(code))


def compile_with_builtins(_index):
    """Fails, as the wheel of NVRTC 13.0 does, unless its builtins were loaded by their path."""
    if not any("libnvrtc-builtins" in str(call) for call in ctypes.CDLL.call_args_list):
        raise RuntimeError("CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED")


def want_sized_buffers():
    raise ValueError(
        "one of the frontend's Python engines needs a sized buffer, and got an address"
    )


def run_cpp(library, name, gpu):
    program = ctypes.CDLL(library)
    # No function takes more arguments than cuLaunchKernel. The others ignore the extra words.
    any_function = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_size_t] * 11)

    @functools.cache  # It also keeps each callback alive.
    def callback(function):
        method = getattr(gpu, function.decode())
        return any_function(lambda *words: method(*map(ctypes.c_size_t, words)))

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
    def find(function):
        return ctypes.cast(callback(function), ctypes.c_void_p).value

    pointer = ctypes.c_void_p.in_dll(program, "find_mock_function")
    pointer.value = ctypes.cast(find, ctypes.c_void_p).value
    sys.exit(program.main(2, (ctypes.c_char_p * 2)(b"", name.encode())))


def run_python(reproducer, case, fault, run_plan):
    cudnn = mock.MagicMock(__version__="", cudnnGraphNotSupportedError=LookupError)
    cudnn.__file__ = str(pathlib.Path(reproducer).parent / "cudnn/__init__.py")
    graph = cudnn.pygraph.return_value
    for op in case["ops"]:
        getattr(graph, op["op"]).return_value.__iter__.return_value = [mock.Mock()] * 8
    graph.get_execution_plan_count.return_value = 1
    graph.get_plan_name_at_index.return_value = "eng0"
    graph.get_workspace_size_plan_at_index.return_value = 100
    graph.execute_plan_at_index = run_plan
    if fault == "python_engine":
        graph.get_execution_plan_count.return_value = 2
        graph.get_plan_name_at_index = ["sdpa_fwd_dsl", "eng0"].__getitem__
        graph.build_plan_at_index = lambda index: index or want_sized_buffers()
    if fault == "builtins":
        graph.build_plan_at_index = compile_with_builtins
    sys.modules["cudnn"] = cudnn
    with mock.patch("ctypes.CDLL", return_value=Gpu()):
        runpy.run_path(reproducer, run_name="__main__")


def main(reproducer, case_file, values_file, fault=""):
    case, values = (json.loads(pathlib.Path(file).read_text()) for file in (case_file, values_file))
    turns = itertools.count()

    def run_plan(pointers, *_):
        execute(case, values, fault, pointers, next(turns))

    if reproducer.endswith(".py"):
        run_python(reproducer, case, fault, run_plan)
    else:
        run_cpp(*reproducer.rsplit(":", 1), CppGpu(run_plan))


if __name__ == "__main__":
    main(*sys.argv[1:])
