"""Uses the Python package as its manual shows. It needs the installed wheel, and no GPU."""

import pathlib
import tempfile

import tensorsift

case = tensorsift.Case()
x = case.tensor("x", "f16", [8, 64, 32, 32])
w = case.tensor("w", "f16", [64, 64, 3, 3])
y = case.tensor("y", "f16", [8, 64, 32, 32], output=True)
case.op("conv_fprop", [x, w], [y], padding=[1, 1])
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "conv.json")
    case.save(path)
    (checked,) = tensorsift.check(tensorsift.Case.load(path), cudnn_version="9.19")
assert checked.verdict == "valid", checked
(result,) = tensorsift.replay(case, plans="first")
assert result.verdict in ("pass", "planned"), result
print(result.verdict, result.reason, result.known_issue)
