"""Small logs of cuDNN's backend, and a stand-in for a program that writes one."""

import json

from harness import ROOT

LOGS = ROOT / "tests/data/logs"
LEGACY_LOGS = ROOT / "tests/data/legacy_logs"
# For `sh -c`, with the log's file as $0.
PROGRAM_THAT_LOGS = 'cat "$0" > "$(echo "$CUDNN_LOGDEST_DBG" | sed "s/%i/$$/")"'
# A call that no case covers.
LEGACY_CALL = (
    "I! CuDNN (v91900 56) function cudnnLRNCrossChannelForward() called:\n"
    "i! Process=1; Thread=1; GPU=0; Handle=0x1; StreamId=(nil).\n"
)


def logged_convolution(channels=4, **keys):
    """The line that the backend logs for a forward convolution."""

    def tensor(name, dim):
        stride = [dim[1] * dim[2] * dim[3], 1, dim[1] * dim[3], dim[1]]
        return {
            "name": name,
            "dataType": "CUDNN_DATA_BFLOAT16",
            "dim": dim,
            "stride": stride,
            "isVirtual": False,
            "isByValue": False,
            "ptrAlignment": 32,
        }

    operation = {
        "operation": "CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR",
        "mode": "CUDNN_CROSS_CORRELATION",
        "mathPrec": "CUDNN_DATA_FLOAT",
        **{name: [1, 1] for name in ("pad", "stride", "dilation")},
        **{"X": "1", "W": "2", "Y": "3"},
        **keys,
    }
    image = [1, channels, 8, 8]
    tensors = [tensor("1", image), tensor("2", [channels, channels, 3, 3]), tensor("3", image)]
    graph = {"tensors": tensors, "nodes": [operation]}
    document = {"cudnnVersion": 91900, "schemaVersion": 4, "operationGraph": graph}
    return f"i!     apiLog: type=json; val={json.dumps(document)};\n"


CONVOLUTION = logged_convolution()
UNKNOWN_OP = logged_convolution(operation="CUDNN_BACKEND_OPERATION_NOVEL_DESCRIPTOR")
