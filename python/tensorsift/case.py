"""A graph and its data, as docs/cases.md has them. Only the program judges one."""

import dataclasses
import json
import math
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

from tensorsift import program


@dataclasses.dataclass
class Tensor:
    name: str
    type: str
    dim: list[int]
    stride: list[int] | None = None  # In elements. None means packed.
    output: bool = False
    values: list[float] | None = None  # In row-major order. None means generated.
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # The format's other keys.

    def to_json(self) -> dict[str, Any]:
        keys: dict[str, Any] = {"name": self.name, "type": self.type, "dim": self.dim}
        if self.stride is not None:
            keys["stride"] = self.stride
        if self.values is not None:
            keys["values"] = [v if math.isfinite(v) else str(v) for v in self.values]
        return keys | {"output": self.output} | self.options


@dataclasses.dataclass
class Op:
    name: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = dataclasses.field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {"op": self.name, "in": self.inputs, "out": self.outputs} | self.attributes


def _type_name(dtype: object) -> str:
    """The format knows the dtypes of PyTorch, NumPy and JAX by their names."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.").removesuffix("_")


def _name_of(value: Any) -> Any:
    return value.name if isinstance(value, Tensor) else value


@dataclasses.dataclass
class Case:
    tensors: list[Tensor] = dataclasses.field(default_factory=list)
    ops: list[Op] = dataclasses.field(default_factory=list)
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # Such as data and run.

    @classmethod
    def load(cls, path: program.StrPath) -> "Case":
        keys = json.loads(program.run(["format", "--", path]))
        case = cls()
        for tensor in keys.pop("tensors"):
            case.tensor(**tensor)
        for op in keys.pop("ops"):
            case.op(op.pop("op"), op.pop("in"), op.pop("out"), **op)
        case.options = keys
        return case

    def tensor(
        self,
        name: str,
        type: object,
        dim: Sequence[int],
        stride: Sequence[int] | None = None,
        *,
        output: bool = False,
        values: Sequence[float | str] | None = None,
        **options: Any,
    ) -> Tensor:
        """Adds a tensor. Its type may be a dtype, and an option may be another tensor."""
        self.tensors.append(
            Tensor(
                name,
                _type_name(type),
                list(dim),
                None if stride is None else list(stride),
                output,
                None if values is None else [float(value) for value in values],
                {key: _name_of(value) for key, value in options.items()},
            )
        )
        return self.tensors[-1]

    def op(
        self,
        name: str,
        inputs: Sequence[Tensor | str],
        outputs: Sequence[Tensor | str],
        /,
        **attributes: Any,
    ) -> Op:
        """Adds an op. An attribute such as `bias` may be a tensor."""
        named = {key: _name_of(value) for key, value in attributes.items()}
        if "compute" in named:
            named["compute"] = _type_name(named["compute"])
        self.ops.append(Op(name, [*map(_name_of, inputs)], [*map(_name_of, outputs)], named))
        return self.ops[-1]

    def to_json(self) -> Mapping[str, Any]:
        tensors = [tensor.to_json() for tensor in self.tensors]
        ops = [op.to_json() for op in self.ops]
        return {"format": 1, **self.options, "tensors": tensors, "ops": ops}

    def save(self, path: program.StrPath) -> None:
        pathlib.Path(path).write_text(json.dumps(self.to_json(), indent=1) + "\n", encoding="utf-8")
