"""What a user's program does in cuDNN, for programs that run on the stand-ins of tests/fake.

It looks its functions up with dlsym, as JAX does, in the cuDNN that STAND_IN_CUDNN names.
"""

import array
import ctypes
import json
import os

from logs import logged_convolution

cuda = ctypes.CDLL(os.environ["STAND_IN_DRIVER"])
cudnn = ctypes.CDLL(os.environ["STAND_IN_CUDNN"])
VERSION = cudnn.cudnnGetVersion()
# Constants of cudnn_graph.h.
PLAN, GRAPH, VARIANT_PACK = 5, 15, 16
UIDS, ADDRESSES = 1000, 1001


def log(function, *fields):
    """Has the next call log this record."""
    heading = f"CuDNN (v{VERSION} 1) function {function}() called:"
    lines = [heading, *(f"    {field}" for field in fields), "Process=1; Thread=1; GPU=0."]
    record = "".join(f"{line}\0" for line in lines).encode()
    cudnn.StandInAddRecord(record, ctypes.c_size_t(len(record)))


def create(kind):
    descriptor = ctypes.c_void_p()
    cudnn.cudnnBackendCreateDescriptor(kind, ctypes.byref(descriptor))
    return descriptor


def address(values):
    return ctypes.c_void_p(values.buffer_info()[0])


class Plan:
    """The engine 1 gets the knob that the fake worker's plan eng1_k1=1 has."""

    def __init__(self, graph, engine=0, build_milliseconds=0):
        knobs = {"CUDNN_KNOB_TYPE_SWIZZLE": 1} if engine == 1 else {}
        document = {"operationGraph": graph, "engine": {"engineId": engine, "knobChoices": knobs}}
        self.json = f"apiLog: type=json; val={json.dumps(document, separators=(',', ':'))};"
        self.descriptor = create(PLAN)
        ctypes.c_int.in_dll(cudnn, "stand_in_build_milliseconds").value = build_milliseconds
        cudnn.cudnnBackendFinalize(self.descriptor)

    def run(self, buffers=None, times=1):
        """`buffers` has an array for each uid."""
        pack = create(VARIANT_PACK)
        uids = array.array("q", buffers or {})
        pointers = array.array("Q", [address(values).value for values in (buffers or {}).values()])
        for attribute, values in ((UIDS, uids), (ADDRESSES, pointers)):
            count = ctypes.c_int64(len(values))
            cudnn.cudnnBackendSetAttribute(pack, attribute, 0, count, address(values))
        for _ in range(times):
            log("cudnnBackendExecute", "handle: type=cudnnHandle_t:")
            log("cudnnBackendExecuteGraphVisualize", self.json)
            log("cudnnBackendExecute", "status: type=cudnnStatus_t; val=CUDNN_STATUS_SUCCESS (0);")
            cudnn.cudnnBackendExecute(None, self.descriptor, pack)


def convolution(channels=4, batch=1):
    """A graph in f32 with channels last, whose x, w and y have the uids 1, 2 and 3."""
    text = logged_convolution(channels).partition("val=")[2].rstrip(";\n")
    graph = json.loads(text.replace("BFLOAT16", "FLOAT"))["operationGraph"]
    for tensor in graph["tensors"][::2]:
        tensor["dim"][0] = batch
    return graph


def convolution_buffers(x=1.0, w=1.0, y=0.0):
    return {
        uid: array.array("f", [value] * count)
        for uid, value, count in ((1, x, 256), (2, w, 144), (3, y, 256))
    }


def autotune(graph, engines, kept, runs):
    """Times each engine twice, as PyTorch does, and goes on with the one that it keeps."""
    plans = {engine: Plan(graph, engine) for engine in engines}
    for plan in plans.values():
        plan.run(times=2)
    plans[kept].run(times=runs)


def attention():
    """Logs a graph of the frontend, and returns the backend's.

    The uid 5 is its scale, and 6 and 7 are the lengths of its three sequences.
    """
    image = {"dim": [3, 1, 8, 8], "stride": [64, 64, 8, 1], "data_type": "HALF"}
    lengths = {"dim": [3, 1, 1, 1], "stride": [1] * 4, "data_type": "INT32"}
    scale = {"dim": [1] * 4, "stride": [1] * 4, "data_type": "FLOAT", "is_pass_by_value": True}
    tensors = dict(enumerate([image] * 4 + [scale, lengths, lengths], 1))
    inputs = {"Q": 1, "K": 2, "V": 3, "Attn_scale": 5, "SEQ_LEN_Q": 6, "SEQ_LEN_KV": 7}
    frontend = {
        "context": {"compute_data_type": "FLOAT"},
        "nodes": [{"tag": "SDPA", "padding_mask": True, "inputs": inputs, "outputs": {"O": 4}}],
        "tensors": {uid: {"uid": uid, **tensor} for uid, tensor in tensors.items()},
    }
    with open(os.environ["CUDNN_FRONTEND_LOG_FILE"], "a") as file:
        print(json.dumps(frontend, separators=(",", ":")), file=file)
    same = {"isVirtual": False, "ptrAlignment": 16}
    return {
        # cuDNN 9.14 writes this infinity without quotes, as Python does.
        "nodes": [{"operation": "SDPA_FWD", "softmax": {}, "value": float("-inf")}],
        "tensors": [
            {"name": str(uid), "dataType": tensor["data_type"], **tensor, **same}
            for uid, tensor in tensors.items()
        ],
    }


def attention_buffers(lengths, scale=0.5):
    lists = {uid: array.array("i", lengths) for uid in (6, 7)}
    return {5: array.array("f", [scale]), **lists}


def add_tensor(x, y):
    """The legacy call y += x, on two arrays of four floats."""
    fields = ["handle: type=cudnnHandle_t:"]
    for factor, name, values in (("alpha", "bias", x), ("beta", "srcDest", y)):
        fields += [
            f"{factor}: type=CUDNN_DATA_FLOAT; val=1.000000;",
            f"{name}Desc: type=cudnnTensorDescriptor_t:",
            "    dataType: type=cudnnDataType_t; val=CUDNN_DATA_FLOAT (0);",
            "    dimA: type=int; val=[1,4,1,1];",
            "    strideA: type=int; val=[4,1,1,1];",
            f"{name}Data: location=dev; addr={address(values).value:#x};",
        ]
    log("cudnnAddTensor", *fields)
    cudnn.cudnnAddTensor(*[None] * 7)
