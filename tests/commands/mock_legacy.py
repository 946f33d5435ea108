"""Runs the C++ reproducer of a legacy case on the host, against a stand-in for the legacy calls.

Usage: python3 mock_legacy.py LIBRARY:NAME CASE VALUES LAST [FAULT]

The stand-in finds the tensors among a call's arguments by the names that cuDNN's headers give the
parameters. When the function LAST is called, it checks and writes them as mock_gpu.py does. FAULT
may also be `reserve`, a write before the reserve space, or a status for LAST to return.
"""

import ctypes
import itertools
import json
import math
import os
import pathlib
import re
import struct
import sys
import traceback

import mock_gpu
from harness import setting

# The tensors of legacy_cases.py whose parameters have other names.
TENSORS = {
    "bnScale": "scale",
    "bnBias": "bias",
    "resultRunningMean": "next_mean",
    "resultRunningVariance": "next_variance",
    "resultSaveMean": "mean",
    "savedMean": "mean",
    "estimatedMean": "mean",
    "resultSaveInvVariance": "inverse",
    "savedInvVariance": "inverse",
    "estimatedVariance": "variance",
    "dBnScale": "dscale",
    "dBnBias": "dbias",
    "probs": "x",
    "costs": "loss",
    "gradients": "y",
}
# Each matrix or bias vector has a slot of this size in the stand-in's weight spaces.
SLOT_BYTES = 1024
SPACE_BYTES = 128 * SLOT_BYTES


def parameters_of(function):
    """Returns the declaration of each parameter in cuDNN's headers."""
    for header in sorted(pathlib.Path(setting("CUDNN_INCLUDE_DIR")).glob("cudnn*.h")):
        text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
        if found := re.search(rf"\b{function}\((.*?)\);", text, re.S):
            return found[1].split(",")
    raise LookupError(function)


def slot(space, pseudo_layer, linear_layer, is_bias):
    return space + ((pseudo_layer * 9 + linear_layer) * 2 + is_bias) * SLOT_BYTES


class LegacyGpu(mock_gpu.CppGpu):
    def __init__(self, case, values, last, fault):
        super().__init__(None)
        self.case, self.values, self.last, self.fault = case, values, last, fault
        self.tensors = {tensor["name"]: tensor for tensor in case["tensors"]}
        self.turns, self.arguments, self.declarations = itertools.count(), {}, {}
        self.answer, self.weight_space = SPACE_BYTES, None

    def call(self, name, words, *_):
        function = ctypes.string_at(name.value).decode()
        if function not in self.declarations:
            self.declarations[function] = parameters_of(function)
        declarations = self.declarations[function]
        words = (ctypes.c_size_t * len(declarations)).from_address(words.value)
        names = [re.findall(r"\w+", declaration)[-1] for declaration in declarations]
        given = dict(zip(names, words, strict=True))
        self.arguments |= {name: word for name, word in given.items() if word}
        for declaration, word in zip(declarations, words, strict=True):
            if "size_t *" in declaration:
                # Each answer is smaller than the one before, so the last one does not do for all.
                ctypes.c_size_t.from_address(word).value = self.answer
                self.answer -= 256
        if function == "cudnnGetRNNWeightParams":
            place = given["weightSpace"], given["pseudoLayer"], given["linLayerID"]
            for is_bias, result in enumerate(("mAddr", "bAddr")):
                ctypes.c_size_t.from_address(given[result]).value = slot(*place, is_bias)
        elif function == "cudnnRNNForward":
            self.weight_space = given["weightSpace"]
        elif function == "cudnnBatchNormalizationBackwardEx":
            assert given["workSpaceSizeInBytes"] == SPACE_BYTES
        if function != self.last:
            return 0
        if self.fault.isdigit():
            return int(self.fault)
        if self.values:
            self.compute()
        return 0

    def check_scalars(self):
        for name in ("alpha", "beta"):
            if name in self.tensors:
                assert [ctypes.c_float.from_address(self.arguments[name]).value] == self.values[
                    name
                ]
        for name, parameter in {
            "epsilon": "epsilon",
            "momentum": "exponentialAverageFactor",
        }.items():
            if name in self.tensors:
                assert [
                    *struct.unpack("d", struct.pack("Q", self.arguments[parameter]))
                ] == self.values[name]

    def weight_parts(self, name, space):
        """Gives the weights or gradients a buffer, and yields each gate's two places and size."""
        tensor, stem = self.tensors[name], name.removeprefix("d")
        size = math.prod(tensor["dim"]) * len(mock_gpu.encode(tensor["type"], 0))
        self.memory.append(ctypes.create_string_buffer(size))
        self.arguments[name] = address = ctypes.addressof(self.memory[-1])
        count = {"lstm": 4, "gru": 3}.get(self.case["ops"][0]["mode"], 1)
        gates = (
            [8] if "projection" in stem else [count * ("hidden" in stem) + i for i in range(count)]
        )
        first = self.tensors["w_input"]["dim"][0] if stem == "w_deeper" else 0
        parts = [*itertools.product(range(first, first + tensor["dim"][0]), gates)]
        size //= len(parts)
        for index, part in enumerate(parts):
            yield address + index * size, slot(space, *part, "bias" in stem), size

    def compute(self):
        self.check_scalars()
        gradients = []
        for name, tensor in self.tensors.items():
            if not re.fullmatch(r"d?(w_\w+|\w+_bias)", name):
                continue
            if tensor.get("output"):
                gradients += self.weight_parts(name, self.arguments["dweightSpace"])
            else:
                for part in self.weight_parts(name, self.weight_space):
                    ctypes.memmove(*part)
        addresses = {}
        for parameter, word in self.arguments.items():
            stem = re.sub(r"(Data|Result)$", "", parameter)
            addresses[TENSORS.get(stem, stem)] = word
        pointers = {}
        for uid, (name, tensor) in enumerate(self.tensors.items(), 1):
            if tensor.get("output") and "overwrites" in tensor:
                pointers[[*self.tensors].index(tensor["overwrites"]) + 1] = addresses[name]
            if name in self.values and name in addresses and not tensor.get("by_value"):
                pointers[uid] = addresses[name]
        turn = next(self.turns) % 4
        mock_gpu.execute(self.case, self.values, self.fault, pointers, turn)
        for address, place, size in gradients:
            assert not any(ctypes.string_at(place, size)), "the gradients' space was not cleared"
            ctypes.memmove(place, address, size)
        if self.fault == "reserve" and turn == 0:
            ctypes.memset(self.arguments["reserveSpace"] - 1, 1, 1)


def main(reproducer, case_file, values_file, last, fault=""):
    case, values = (json.loads(pathlib.Path(file).read_text()) for file in (case_file, values_file))
    # ctypes would only print an exception that is raised in a callback.
    sys.unraisablehook = lambda error: (traceback.print_exception(error.exc_value), os._exit(9))
    mock_gpu.run_cpp(*reproducer.rsplit(":", 1), LegacyGpu(case, values, last, fault))


if __name__ == "__main__":
    main(*sys.argv[1:])
