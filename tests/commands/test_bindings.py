"""Every op and attribute: through the engine, its logs and `import`, and through each reproducer.

TENSORSIFT_FAMILY narrows it to one family, and TENSORSIFT_SEED draws other cases.
"""

import ast
import copy
import json
import math
import os
import pathlib
import struct
import subprocess
import sys
import tempfile
import unittest

import reproducers
from harness import NO_GPU, PROGRAM, ROOT, CommandTest, lines, setting

FOCUSES = (
    "broadcast reduction matmul precision conv attention mma norm resample movement block_scale moe"
)
FAMILY = os.environ.get("TENSORSIFT_FAMILY")
# NVIDIA's Python binding has none of these. A reproducer that needs one is refused.
PYTHON_LACKS = {
    "resample", "bn_finalize", "dbn_weight", "elu_fwd alpha", "elu_bwd alpha", "softplus_fwd beta",
    "softplus_bwd beta", "reduction deterministic", "sdpa_fp8_backward bias",
    "sdpa_mxfp8 bias", "sdpa_mxfp8_backward bias", "upsample_bilinear", "upsample_nearest",
    "matmul m_override", "matmul n_override", "matmul k_override",
}  # fmt: skip
# These were last in its release 1.23, for which the reproducer asks.
PYTHON_HAD = {"alignment", "vector_count"}
MODIFIERS = {"score_factor", "soft_cap", "score_term", "score_causal"}
RARE_OPS = ("sdpa_fp8", "sdpa_fp8_backward", "sdpa_mxfp8", "sdpa_mxfp8_backward")


def run(*arguments, env=None):
    command = [str(word) for word in (PROGRAM, *arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, **NO_GPU, **(env or {})}
    )


def features(case):
    """Each op, and each of its attributes that is in use."""
    found = set()
    for op in case["ops"]:
        found.add(op["op"])
        found |= {
            f"{op['op']} {key}"
            for key in op.keys() - {"op", "in", "out", "compute"}
            if op[key] is not False
        }
    for tensor in case.get("tensors", []):
        found |= tensor.keys() & {"vector_count", "reordering", "ragged_multiplier", "alignment"}
    return found


def all_features(legacy):
    """The ops and attributes that only the legacy calls have, or else all the others."""

    def is_legacy(schema):
        return schema is not True and "legacy" in schema.get("description", "")

    found = set()
    for rule in json.loads(run("schema").stdout)["properties"]["ops"]["items"]["allOf"]:
        keys = rule["then"]["properties"]
        for name in rule["if"]["properties"]["op"]["enum"]:
            every = features({"ops": [keys | {"op": name}]})
            shared = {key: schema for key, schema in keys.items() if not is_legacy(schema)}
            bound = features({"ops": [shared | {"op": name}]}) if "op" in shared else set()
            found |= every - bound if legacy else bound
    return found


def may_need_old_binding(case):
    """A slice has the alignment that its start leaves it."""
    strides = {tensor["name"]: tensor["stride"] for tensor in case["tensors"]}
    return bool(features(case) & PYTHON_HAD) or any(
        sum(map(int.__mul__, op.get("start", []), strides.get(op["in"][0], []))) % 32
        for op in case["ops"]
        if op["op"] == "slice" and op["in"]
    )


def add_rare_options(case, turn):
    """The generators draw FP8 seldom, and its options that Hopper lacks more seldom still."""
    op = case["ops"][0]
    if op["op"] not in RARE_OPS:
        return
    dims = {tensor["name"]: tensor["dim"] + [1] * 3 for tensor in case["tensors"]}
    q, k = (dims.get(name, [1] * 3) for name in op["in"][:2])

    def attach(name, kind, first=1, **more):
        op[name] = name
        case["tensors"].append(
            {"name": name, "type": kind, "dim": [first, 1, 1, 1], "stride": [1] * 4, **more}
        )

    backward = op["op"].endswith("backward")
    if turn % 3 == 0 and "bias" not in op:
        attach("bias", "f32")
        op |= {"deterministic": True} if backward else {}
    elif turn % 3 == 1 and not op.keys() & {"sink", "scale_tensor"}:
        for name in ("scale", "causal"):
            op.pop(name, None)
        op |= {"diagonal": "bottom_right", "left_bound": 3, "right_bound": 2}
        attach("scale_tensor", "f32")
        attach("sink", "f32")
        if backward:
            attach("dsink", "f32", output=True)
        else:
            op |= {"implementation": "unified", "unfuse_fma": True}
    elif not op.keys() & {"q_lengths", "kv_lengths", "cu_q_lengths", "k_table"}:
        for name in ("q_lengths", "kv_lengths"):
            attach(name if backward else f"cu_{name}", "i32", q[0] + (not backward))
        if "mxfp8" not in op["op"]:
            op |= {"total_queries": q[0] * q[2], "total_keys": k[0] * k[2]}


def rank(case):
    """Small cases first, and of those the lone ops with most attributes."""
    elements = sum(math.prod(tensor["dim"]) for tensor in case["tensors"])
    return elements > 20_000, len(case["ops"]), -len(features(case)), elements


def meaning(case):
    """Each op with its tensors in the place of their names, and its defaults left out."""
    tensors = {tensor["name"]: tensor for tensor in case["tensors"]}
    views = {op["out"][0] for op in case["ops"] if op["op"] == "slice"}

    def tensor(name):
        given = tensors[name]
        # A slice's strides and alignment are its operand's.
        keys = ["type", "dim", "output", "by_value", "reordering", "ragged_multiplier"]
        keys += ["stride"] * (name not in views)
        return [given.get(key) for key in keys] + ["ragged_offset" in given]

    def entry(key, value):
        if key in ("in", "out"):
            return [tensor(name) for name in value]
        if isinstance(value, float) or key in ("scale", "dropout"):
            return struct.unpack("f", struct.pack("f", value))[0]
        return (
            tensor(value) if isinstance(value, str) and key != "op" and value in tensors else value
        )

    ops = []
    for op in map(dict, case["ops"]):
        if op.get("right_bound") == 0:
            op["causal"] = op.pop("right_bound") == 0
        plain = {
            "post_padding": op.get("padding"),
            "diagonal": "top_left",
            "padding_mode": "zero",
            "compute": "f32",
            "alpha": 1,
            "beta": 1,
            "lower_clip": 0,
            "lower_clip_slope": 0,
        }
        for key, neutral in (("padding", 0), ("stride", 1), ("dilation", 1), ("step", 1)):
            plain[key] = [neutral] * len(op.get(key, []))
        # The log has the frontend's choice, and not what it was asked for.
        op.pop("implementation", None)
        # No log has a score modifier, or the value of a scale that is passed by value. The import
        # assumes the usual scale.
        for key in MODIFIERS:
            op.pop(key, None)
        if tensors.get(op.get("scale_tensor"), {}).get("by_value"):
            del op["scale_tensor"]
            op["scale"] = 1 / math.sqrt(tensors[op["in"][0]]["dim"][-1])
        ops.append(
            {
                key: entry(key, value)
                for key, value in op.items()
                if value is not False and value != plain.get(key)
            }
        )
    return sorted(ops, key=lambda op: json.dumps([op["op"], op["in"], op["out"]]))


def described(graph):
    """A frontend's graph, without what the frontend adds to it by itself."""
    nodes = [dict(node, name="") for node in graph["nodes"]]
    for node in nodes:
        node.pop("implementation", None)
        if node.get("compute_data_type") is None:
            node["compute_data_type"] = graph["context"]["compute_data_type"]
        if set(node.get("slice_strides", [1])) == {1}:
            node.pop("slice_strides", None)
    types = {key: value for key, value in graph["context"].items() if key.endswith("data_type")}
    # The frontend names and numbers an mma's product, in each language differently.
    products = {t["uid"] for t in graph["tensors"] if t["name"].endswith("0::C")}
    for node in nodes if products else []:
        for side in ("inputs", "outputs"):
            node[side] = {port: 0 if uid in products else uid for port, uid in node[side].items()}
    tensors = [t | {"name": "", "uid": 0} if t["uid"] in products else t for t in graph["tensors"]]
    return types, nodes, tensors


class BindingsTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        """Draws cases, keeps those that add a feature, and has the engine log each."""
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.cases, cls.seen, cls.in_python = {}, set(), set()
        focuses = {"pointwise": "broadcast", "matmul": "matmul precision", None: FOCUSES}.get(
            FAMILY, FAMILY
        )
        for focus in focuses.split():
            out = pathlib.Path(folder.name, focus)
            run(
                "generate",
                "--focus",
                focus,
                "--count",
                6000 if focus == "attention" else 1500,
                "--seed",
                os.environ.get("TENSORSIFT_SEED", 1),
                "--out",
                out,
            )
            drawn = {path: json.loads(path.read_text()) for path in sorted(out.iterdir())}
            for turn, case in enumerate(list(drawn.values())[::2]):
                add_rare_options(case, turn)
            # Few small cases have the rarest op, so each of them gets every set of options.
            for path, case in list(drawn.items())[1::2]:
                for turn in range(3 if case["ops"][0]["op"] == RARE_OPS[-1] else 0):
                    varied = drawn[path.with_stem(f"{path.stem}_{turn}")] = copy.deepcopy(case)
                    add_rare_options(varied, turn)
            for path, case in sorted(drawn.items(), key=lambda entry: rank(entry[1])):
                # What Python can set must be seen in a case that it can build.
                in_python = not features(case) & PYTHON_LACKS and not may_need_old_binding(case)
                if "use" in case or features(case) <= (cls.in_python if in_python else cls.seen):
                    continue
                path.write_text(json.dumps(case | {"target": "cudnn"}))
                if lines(run("check", "--json", path))[0]["verdict"] == "invalid":
                    continue
                # A smaller case will bring its features.
                if focus == "attention" and any(
                    "reduce it first" in run("export", path, "--as", language).stderr
                    for language in ("cpp", "python")
                ):
                    continue
                logs = {
                    "CUDNN_FRONTEND_LOG_INFO": "1",
                    "CUDNN_FRONTEND_LOG_FILE": f"{path}.frontend",
                }
                # The backend gets attention in parts, and logs them at length.
                if focus != "attention":
                    logs |= {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": f"{path}.backend"}
                run("replay", "--host-only", path, env=logs)
                log = pathlib.Path(f"{path}.frontend").read_text()
                # The frontend refuses some pairs of options before it logs the graph.
                if '{"context"' not in log:
                    continue
                cls.cases[path] = (
                    case,
                    json.JSONDecoder().raw_decode(log, log.index('{"context"'))[0],
                )
                cls.seen |= features(case)
                cls.in_python |= features(case) if in_python else set()

    @unittest.skipIf(FAMILY, "it needs every family")
    def test_the_cases_have_every_op_and_attribute(self):
        wanted = all_features(legacy=False)
        # Only MLIR is given an mma's attributes.
        self.assertEqual(
            {name for name in wanted - self.seen if not name.startswith("mma ")}, set()
        )

    @unittest.skipIf(FAMILY, "it needs every family")
    def test_the_focus_legacy_draws_every_op_and_attribute_without_a_binding(self):
        self.tensorsift(0, "generate", "--focus", "legacy", "--count", 1500, "--out", "legacy")
        drawn = set()
        for path in (self.folder / "legacy").iterdir():
            drawn |= features(json.loads(path.read_text()))
        wanted = all_features(legacy=True)
        self.assertLessEqual({"rnn dropout", "batchnorm per_activation"}, wanted)
        self.assertEqual(wanted - drawn, set())

    def imported(self, log):
        report = json.loads(run("import", log, "--out", f"{log}.cases", "--json").stdout)
        cases = [json.loads(pathlib.Path(made["case"]).read_text()) for made in report["cases"]]
        # The import adds a case that dumps the mask of a dropout which hides it.
        return [meaning(case) for case in cases if "mask is dumped" not in case["note"]]

    def test_the_frontends_log_imports_as_the_same_case(self):
        for path, (case, _) in self.cases.items():
            # An mma reaches cuDNN as a matmul and an add.
            # The frontend's log does not say that a tensor is vectorized.
            if "mma" not in features(case) and "vector_count" not in case["tensors"][0]:
                with self.subTest(features(case)):
                    self.assertEqual(self.imported(f"{path}.frontend"), [meaning(case)], path)

    @unittest.skipIf(FAMILY, "it needs every family")
    def test_the_backends_log_has_the_same_op_where_it_has_one(self):
        checked = 0
        for path, (case, _) in self.cases.items():
            log = pathlib.Path(f"{path}.backend")
            if len(case["ops"]) > 1 or "mma" in features(case) or not log.exists():
                continue
            for (op,) in self.imported(log):
                (wanted,) = meaning(case)
                # The backend logs no axis for a quantizer, so the import means the last.
                if op["op"] == "block_scale_quantize" and "axis" in wanted:
                    op["axis"] = len(op["in"][0][1]) - 1
                # The frontend may swap a commutative op's operands, and choose a norm's type.
                for each in (op, wanted):
                    each.update({"in": sorted(each["in"], key=str), "compute": None})
                self.assertEqual(op, wanted, path)
                checked += 1
        self.assertGreater(checked, 50)

    def test_the_cpp_reproducer_builds_the_engines_graph(self):
        source = "#include <cudnn_frontend.h>\n#include <iostream>\n"
        source += "namespace fe = cudnn_frontend;\nint main() {\n"
        for path in self.cases:
            program = self.tensorsift(0, "export", path, "--as", "cpp", env=NO_GPU).stdout
            body = program.partition("void DescribeGraph(fe::graph::Graph& graph) {")[2].partition(
                "\n}\n"
            )[0]
            source += f"[] {{ fe::graph::Graph graph;{body}\n"
            source += "std::cout << nlohmann::json::parse(graph.print()) << std::endl; }();\n"
        self.run_program(0, *reproducers.compile_command(self.write("graphs.cc", source + "}\n")))
        built = lines(self.run_program(0, "./a.out", env=NO_GPU))
        for graph, (case, logged) in zip(built, self.cases.values(), strict=True):
            self.assertEqual(described(graph), described(logged), features(case))

    def test_the_python_reproducer_builds_the_engines_graph_or_is_refused(self):
        # The binding hands its graph to the C++ frontend late, and asks for a GPU first.
        source = "import cudnn, json, math, typing\n"
        source += "cudnn.pygraph._backend_handle_for_lowering = lambda *_: 0\n"
        expected = []
        for path, (case, logged) in self.cases.items():
            result = self.tensorsift(None, "export", path, "--as", "python", env=NO_GPU)
            if features(case) & PYTHON_LACKS:
                self.assertIn("NVIDIA's Python binding", result.stderr, features(case))
                continue
            self.assertEqual(result.returncode, 0, result.stderr)
            if "nvidia-cudnn-frontend==1.23.0" in result.stdout:
                self.assertTrue(may_need_old_binding(case), features(case))
                continue
            (function,) = [
                node
                for node in ast.parse(result.stdout).body
                if getattr(node, "name", "") == "describe_graph"
            ]
            function.returns = None
            source += f"{ast.unparse(function)}\n"
            source += "print(json.dumps(json.loads(repr(describe_graph(0)._lower_to_cpp()))))\n"
            expected.append((case, logged))
        libraries = [
            str(pathlib.Path(setting(f"{name}_LIBRARY")).parent) for name in ("CUDNN", "CUDART")
        ]
        env = {"PYTHONPATH": str(ROOT / ".deps/binding"), "LD_LIBRARY_PATH": ":".join(libraries)}
        built = lines(self.run_program(0, sys.executable, self.write("graphs.py", source), env=env))
        for graph, (case, logged) in zip(built, expected, strict=True):
            with self.subTest(features(case)):
                self.assertEqual(described(graph), described(logged))


if __name__ == "__main__":
    unittest.main()
