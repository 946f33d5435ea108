"""A user's own graphs: from their logs to cases, and those checked, executed and mutated."""

import json
import random
import re
import shutil
import unittest

from harness import FAKE, NO_GPU, ROOT, CommandTest, corpus, lines

LOGS = ROOT / "tests/data/logs"


def read(name):
    return (LOGS / f"{name}.log").read_text()


CONV3D, LLAMA, PARTS = read("conv3d_backend"), read("llama_frontend"), read("llama_backend")
# As the frontend named them in the same runs.
FPROP = "eng62_k2=7_k13=1_k18=0_k25=0_k27=7_k28=1"
WGRAD = "eng65_k2=1_k13=1_k18=1_k25=0_k27=1_k28=8"
FORWARD, BACKWARD = ["eng2_k24=7"], ["eng6_k24=26"]


def records(log):
    return re.split(r"^(?=I! )", log, flags=re.M)[1:]


def without_executions(log):
    return re.sub(r".*INFO: Execut.*\n", "", log)


def shape_of(case):
    """A case's graph, with each tensor's name replaced by what the tensor is."""
    tensors = {
        tensor["name"]: [tensor["type"], tensor["dim"], tensor["stride"], "output" in tensor]
        for tensor in case["tensors"]
    }

    def resolve(key, value):
        if key in ("in", "out"):
            return [tensors[name] for name in value]
        return tensors.get(value, value) if isinstance(value, str) and key != "op" else value

    ops = [{key: resolve(key, value) for key, value in op.items()} for op in case["ops"]]
    return sorted(ops, key=lambda op: (op["op"], op["in"], op["out"]))


def places(value):
    """Each container in a JSON document, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


class ImportTest(CommandTest):
    def take(self, *logs, code=0, out="mine"):
        result = self.tensorsift(code, "import", *logs, "--out", out, "--json")
        report = json.loads(result.stdout)
        for made in report["cases"]:
            made.update(json.loads((self.folder / made["case"]).read_text()))
        return report

    def reasons(self, report):
        return " ".join(skipped["reason"] for skipped in report["skipped"])

    def test_a_transformer_gives_its_attention_with_the_assumptions_marked(self):
        report = self.take(LOGS / "transformer_frontend.log")
        ops = [case["ops"][0] for case in report["cases"]]
        kinds = sorted((op["op"], "causal" in op, "dropout" in op, "mask_dump" in op) for op in ops)
        each = [
            (False, False, False),
            (False, True, False),
            (False, True, True),
            (True, False, False),
        ]
        self.assertEqual(kinds, [(op, *kind) for op in ("sdpa", "sdpa_backward") for kind in each])
        for case in report["cases"]:
            self.assertEqual(case["ops"][0]["scale"], 0.125)
            self.assertIn("scale is 0.125", case["note"])
            self.assertEqual(case["tensors"][0]["type"], "bf16")
            self.assertEqual(case["tensors"][0]["stride"], [512, 64, 2048, 1])
        self.assertAlmostEqual(ops[0]["dropout"], 0.1)
        self.assertEqual((report["skipped"], report["warnings"]), ([], []))

    def test_a_resnet_gives_its_convolutions_and_lists_the_rest(self):
        report = self.take(LOGS / "resnet_backend.log", LOGS / "resnet_frontend.log")
        ops = [case["ops"][0]["op"] for case in report["cases"]]
        self.assertEqual(
            [ops.count(f"conv_{kind}") for kind in ("fprop", "dgrad", "wgrad")], [8, 7, 8]
        )
        self.assertGreater(report["graphs"], len(ops))
        stem = report["cases"][0]
        self.assertEqual((stem["ops"][0]["padding"], stem["ops"][0]["stride"]), ([3, 3], [2, 2]))
        self.assertEqual(stem["tensors"][0]["dim"], [32, 3, 224, 224])
        self.assertEqual(stem["tensors"][0]["alignment"], 32)
        # This excerpt has only the first line of each batch norm.
        self.assertIn("BackwardEx: its record is cut short", self.reasons(report))
        self.assertIn("no attention", report["warnings"][0])
        planned = lines(
            self.tensorsift(0, "replay", "mine", "--json", "--plans", "first", "--host-only")
        )
        self.assertEqual([line["verdict"] for line in planned], ["planned"] * len(ops))

    def test_two_logs_of_one_graph_give_one_case_and_an_edit_is_kept(self):
        backend = self.take(LOGS / "transformer_backend.log")
        self.assertIn("taken apart", self.reasons(backend))
        (case,) = backend["cases"]
        self.write(case["case"], {"edited": True})
        frontend = self.take(LOGS / "transformer_frontend.log")
        self.assertEqual(
            [made["case"] for made in frontend["cases"] if "edited" in made], [case["case"]]
        )

    def used_in(self, *texts):
        """What a fresh import of these logs gives each graph, in the order that it met them."""
        logs = [self.write(f"{number}.log", text) for number, text in enumerate(texts)]
        shutil.rmtree(self.folder / "mine", ignore_errors=True)
        report = json.loads(self.tensorsift(0, "import", *logs, "--out", "mine", "--json").stdout)
        for made in report["cases"]:
            case = json.loads((self.folder / made["case"]).read_text())
            self.assertEqual(made["used"], case.get("used", []))
        return [made["used"] for made in report["cases"]]

    def test_only_executed_plans_are_used_and_the_names_of_files_stay(self):
        self.assertEqual(self.used_in(CONV3D), [[FPROP], [WGRAD]])
        self.assertEqual(
            sorted(path.name for path in (self.folder / "mine").iterdir()),
            [
                "capture.json",
                "conv_fprop_bf16_1x128x17x720x1280_128x128x3x3x3_5c5da23b8ecb.json",
                "conv_wgrad_bf16_1x128x17x720x1280_1x128x17x720x1280_2f1b3e4ae15c.json",
            ],
        )
        finalized = [record for record in records(CONV3D) if "Execute()" not in record]
        self.assertEqual(self.used_in("".join(finalized)), [[], []])
        declined = CONV3D.replace("STATUS_SUCCESS (0)", "STATUS_NOT_SUPPORTED (3000)", 1)
        self.assertEqual(self.used_in(declined), [[], [WGRAD]])
        died = "".join(record for record in records(CONV3D) if "status:" not in record)
        self.assertEqual(self.used_in(died), [[FPROP], [WGRAD]])
        cut = CONV3D[: CONV3D.rindex("CUDNN_KNOB_TYPE_TILE_CGA_M: ")]
        self.assertEqual(self.used_in(cut), [[FPROP], []])
        prefixed = "".join(f"[rank0]: {line}\r\n" for line in CONV3D.splitlines())
        self.assertEqual(self.used_in(prefixed), [[FPROP], [WGRAD]])

    def test_a_file_that_is_named_by_its_hash_alone_is_not_written_again(self):
        self.take(LOGS / "conv3d_backend.log")
        (case,) = (self.folder / "mine").glob("conv_fprop*")
        case.rename(case.with_name("conv_fprop_5c5da23b8ecb.json"))
        self.take(LOGS / "conv3d_backend.log")
        names = [path.name for path in (self.folder / "mine").glob("conv_fprop*")]
        self.assertEqual(names, ["conv_fprop_5c5da23b8ecb.json"])

    def test_the_used_plans_are_among_those_offered(self):
        # Convolutions keep their engines and knobs between releases, and attention does not.
        self.take(LOGS / "conv3d_backend.log")
        planned = lines(
            self.tensorsift(0, "replay", "mine", "--json", "--plans", "used", "--host-only")
        )
        for line, used in zip(planned, (FPROP, WGRAD), strict=True):
            self.assertIn(used, [plan["name"] for plan in line["plans"]])
            self.assertEqual(line["warnings"], [])

    def test_repeats_merge_their_plans_and_graphs_keep_their_own(self):
        other = CONV3D.replace("engine_id: type=int; val=62;", "engine_id: type=int; val=7;")
        second = FPROP.replace("eng62", "eng7")
        self.assertEqual(self.used_in(CONV3D, other), [[FPROP, second], [WGRAD]])
        # The same tensors, and executed only after both were made.
        dilated = re.sub(r'((?:Pad|dilation)A.*?|"pad":|"dilation":)\[1,1,1\]', r"\1[2,2,2]", other)
        late = sorted(records(CONV3D + dilated), key=lambda record: "Execute()" in record)
        self.assertEqual(self.used_in("".join(late)), [[FPROP], [WGRAD], [second], [WGRAD]])
        # Two threads, whose records alternate.
        threads = zip(records(CONV3D), records(dilated.replace("Thread=", "Thread=9")), strict=True)
        mixed = "".join(first + then for first, then in threads)
        self.assertEqual(self.used_in(mixed), [[FPROP], [second], [WGRAD], [WGRAD]])

    def test_knobs_are_named_as_the_heuristics_name_them(self):
        def with_knob(knob, value):
            return CONV3D.replace("TILEK: type=int; val=1;", f"{knob}: type=int; val={value};", 1)

        for knob, value, name in (
            ("SPLIT_K_BUF", -1, FPROP.replace("k13=1", "k12=-1")),
            ("STAGES", -1, FPROP.replace("_k13=1", "")),
            ("SWAP_AB", 1, FPROP.replace("_k13=1", "") + "_k43=1"),
        ):
            self.assertEqual(self.used_in(with_knob(knob, value))[0], [name])
        report = self.take(self.write("new.log", with_knob("NOVEL", 1)), out="other")
        self.assertEqual(report["cases"][0]["used"], [])
        self.assertIn("CUDNN_KNOB_TYPE_NOVEL", self.reasons(report))

    def test_an_execution_without_its_graph_is_left_out(self):
        report = self.take(self.write("late.log", "".join(records(CONV3D)[2:])))
        self.assertIn("and not its creation", self.reasons(report))

    def test_attention_takes_its_plan_from_either_log_in_any_order(self):
        silent = without_executions(LLAMA)
        bare = "".join(line + "\n" for line in LLAMA.splitlines() if line.startswith("{"))
        self.assertEqual(self.used_in(silent), [[], []])
        for logs in ([LLAMA], [silent, PARTS], [PARTS, silent], [PARTS, bare]):
            self.assertEqual(self.used_in(*logs), [FORWARD, BACKWARD])

    def test_attention_that_was_built_and_never_executed_uses_nothing(self):
        forward = LLAMA[: LLAMA.index('{"context"', 1)]
        ran = forward[len(without_executions(forward)) :]
        built = without_executions(forward)
        longer = built.replace("[2,32,8192,", "[2,32,4096,")
        unmasked = built.replace('"right_bound":0', '"right_bound":null')
        unmasked = unmasked.replace('"causal_mask":true', '"causal_mask":false')
        unmasked = unmasked.replace("has 14 operations", "has 10 operations")
        for other in (longer, unmasked):
            self.assertEqual(self.used_in(built + ran + other + ran), [FORWARD, FORWARD])
            self.assertEqual(self.used_in(built + other + ran), [[], []])
            self.assertEqual(self.used_in(built + other + ran, PARTS), [FORWARD, []])
        # The backend's log shows that it was the first graph which ran again.
        made = records(PARTS)[0].replace("ExecuteGraph", "FinalizeGraph")
        made = made.replace("[2,32,8192,", "[2,32,4096,")
        text = re.sub(
            "Process=.*?; Thread=.*?;",
            re.search("Process=.*?; Thread=.*?;", made)[0],
            records(CONV3D)[0],
        )
        both = built + ran + longer + ran
        self.assertEqual(self.used_in(both, PARTS + text + made), [FORWARD, []])
        # Newer frontends say which graph they execute.
        numbered = [
            text.replace('{"context"', f'{{"graph_uid":{uid},"context"')
            for uid, text in enumerate((built, longer))
        ]
        named = "[cudnn_frontend] INFO: Executing graph_uid 0\n" + ran
        self.assertEqual(self.used_in("".join(numbered) + named), [FORWARD, []])

    def test_the_case_that_dumps_the_mask_has_the_plans_of_the_logged_one(self):
        graph = next(line for line in read("transformer_frontend").splitlines() if "Seed" in line)
        events = [line for line in LLAMA.splitlines() if "eng2" in line]
        self.assertEqual(self.used_in("\n".join([graph, *events])), [FORWARD, FORWARD])

    def test_a_later_import_adds_plans_and_undoes_no_edit(self):
        silent = self.write("silent.log", without_executions(LLAMA))
        path = self.folder / self.take(silent)["cases"][0]["case"]
        first = path.read_text()
        scaled = re.sub(r'"scale": [\d.]+', '"scale": 0.5', first)
        path.write_text(scaled)
        case = self.take(LOGS / "llama_frontend.log")["cases"][0]
        self.assertEqual((case["new"], case["updated"]), (False, True))
        added = {"used": FORWARD, "executions": 1}
        self.assertEqual(json.loads(path.read_text()), {**json.loads(scaled), **added})
        again = self.take(silent)["cases"][0]
        self.assertEqual((again["updated"], again["used"]), (False, FORWARD))
        for text, why in (
            ("// Mine.\n" + first, "comments"),
            (first.replace("[2, 32, 8192, ", "[1, 32, 8192, "), "graph was changed"),
        ):
            path.write_text(text)
            result = self.tensorsift(0, "import", LOGS / "llama_frontend.log", "--out", "mine")
            self.assertEqual(path.read_text(), text)
            self.assertRegex(result.stderr, f"{path.name} is left as it is.*{why}.*{FORWARD[0]}")

    def test_what_this_cudnn_logs_comes_back_as_the_same_graph(self):
        for focus in ("conv", "fusion", "norm", "attention", "resample"):
            self.tensorsift(
                0, "generate", "--count", 25, "--seed", 1, "--focus", focus, "--out", "all"
            )
        written = []
        for line in lines(self.tensorsift(1, "check", "all", "--json")):
            case = json.loads((self.folder / line["case"]).read_text())
            # No log has a score modifier, and one has a scale by value as a number.
            unlogged = {"score modifier", "scale as a tensor"} & set(line.get("traits", []))
            if line["verdict"] == "valid" and "use" not in case and not unlogged:
                written.append((line["case"], case))
        env = {**NO_GPU, "CUDNN_FRONTEND_LOG_INFO": "1", "CUDNN_FRONTEND_LOG_FILE": "front.log"}
        env |= {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": "back.log"}
        self.tensorsift(
            0, "replay", "--host-only", "--jobs", 1, *[name for name, _ in written], env=env
        )
        originals = [shape_of(case) for _, case in written]
        for log, least in (("front", len(written)), ("back", len(written) // 3)):
            report = self.take(f"{log}.log", out=log)
            cases = [case for case in report["cases"] if "mask is dumped" not in case["note"]]
            same = [
                case
                for case in cases
                if any(self.is_alike(shape_of(case), ops) for ops in originals)
            ]
            self.assertGreaterEqual(
                len(same), least, [report["skipped"], [c for c in cases if c not in same][:2]]
            )

    @staticmethod
    def is_alike(imported, original):
        """The import may spell out a default, or leave one out."""
        if len(imported) != len(original):
            return False
        defaults = ("padding", "post_padding", "stride", "dilation", "padding_mode", "diagonal")
        for ours, theirs in zip(imported, original, strict=True):
            if theirs.get("right_bound") == 0:
                theirs = {**theirs, "causal": True, "right_bound": None}
            for key in (ours.keys() | theirs.keys()) - {"implementation", "compute"}:
                a, b = ours.get(key), theirs.get(key)
                close = isinstance(a, float) and b is not None and abs(a - b) < 1e-6
                if not (a == b or close or not (a or b) or (key in defaults and None in (a, b))):
                    return False
        return True

    def graph(self):
        """One graph as an application leaves it: the frontend has yet to infer the result."""
        text = (LOGS / "transformer_frontend.log").read_text()
        graph = json.loads([line for line in text.splitlines() if line.startswith("{")][1])
        graph["tensors"]["CUDNN_SDPA::O"].update(dim=[], stride=[])
        graph["tensors"]["Attn_scale"]["pass_by_value"] = {"index": 3, "value": "BE800000"}
        return graph

    def test_a_graph_alone_in_any_layout(self):
        graph = self.graph()
        listed = json.loads(json.dumps(graph))
        for side in ("inputs", "outputs"):
            ports = listed["nodes"][0][side]
            ports.update({port: graph["tensors"][name]["uid"] for port, name in ports.items()})
        listed["tensors"] = list(graph["tensors"].values())
        self.write("a.json", graph)
        self.write("b.json", "\ufeff" + json.dumps(graph, indent=4).replace("\n", "\r\n"))
        self.write("c.json", listed)
        report = self.take("a.json", "b.json", "c.json")
        (case,) = report["cases"]
        self.assertEqual((report["graphs"], report["skipped"]), (3, []))
        self.assertEqual(case["ops"][0]["scale"], -0.25)
        self.assertEqual(case["tensors"][3]["dim"], [4, 8, 1024, 64])
        self.assertIn("'o' has the strides [524288, 65536, 64, 1]", case["assumed"])

    def test_what_cannot_be_said_is_listed_with_its_line(self):
        edits = {
            "no op WARP": lambda graph: graph["nodes"][0].update(tag="WARP"),
            "no soft_cap": lambda graph: graph["nodes"][0].update(soft_cap="41F00000"),
            "no Warp_mask": lambda graph: graph["nodes"][0]["inputs"].update(Warp_mask="Q"),
            "F16x16": lambda graph: graph["tensors"]["Q"].update(reordering_type="F16x16"),
            "INT8x4": lambda graph: graph["tensors"]["Q"].update(data_type="INT8x4"),
            "is invalid": lambda graph: graph["tensors"]["K"].update(dim=[4, 3, 1024, 64]),
            "not a graph as": lambda graph: graph["tensors"]["K"].update(dim="wide"),
            "does not describe": lambda graph: graph["tensors"].pop("V"),
        }
        texts = {"cut short": json.dumps(self.graph())[:500], "16 MiB": '{"context":' + "1" * 2**24}
        for reason, edit in edits.items():
            edit(graph := self.graph())
            texts[reason] = json.dumps(graph)
        self.write("log", "\n".join(texts.values()))
        skipped = {entry["first"]: entry["reason"] for entry in self.take("log", code=2)["skipped"]}
        for line, reason in enumerate(texts, 1):
            self.assertIn(reason, skipped[f"log:{line}"])
        self.assertFalse((self.folder / "mine").exists())
        for path in ("missing", self.folder):
            self.assertIn("could not read", self.tensorsift(2, "import", path, "--out", "x").stderr)

    def test_a_graph_with_any_value_changed_is_imported_or_listed(self):
        rng = random.Random(1)
        texts = []
        for log in sorted(LOGS.iterdir()):
            for line in re.findall(r"^(.*?val=|)(\{.*\});?$", log.read_text(), re.M)[:6]:
                for _ in range(60):
                    graph = json.loads(line[1])
                    owner, key = rng.choice(list(places(graph)))
                    owner[key] = rng.choice([None, [], [1], {}, "", "K", 0, -1, 2**62, True, 0.5])
                    texts.append(line[0] + json.dumps(graph))
        self.write("log", "\n".join(texts))
        report = self.take("log")
        self.assertGreater(len(report["skipped"]), 20)
        verdicts = {
            line["verdict"] for line in lines(self.tensorsift(None, "check", "mine", "--json"))
        }
        self.assertLessEqual(verdicts, {"valid", "known_issue"})

    def test_a_large_graph_has_every_element_and_all_its_memory_checked(self):
        tensors = [{"name": name, "type": "f16", "dim": [1, 2900, 2900]} for name in "xy"]
        tensors[1]["output"] = True
        self.write(
            "big.json",
            {
                "format": 1,
                "tensors": tensors,
                "ops": [{"op": "neg", "in": ["x"], "out": ["y"]}],
                "run": {"placement": "start"},
            },
        )
        for fault, verdict, words in (
            ("", "pass", "every check held"),
            (
                "wrong_element",
                "mismatch",
                "1 of 8410000 elements of 'y' are wrong: [0, 2899, 2899] is",
            ),
            ("unwritten_inside", "mismatch", "[0, 2474, 832] is unwritten"),
            ("red_zone_write", "out_of_bounds", "outside 'y'"),
        ):
            command = ["replay", "big.json", "--json", "--plans", "eng1", *FAKE]
            (line,) = lines(self.tensorsift(None, *command, env={"FAKE_FAULT": fault}))
            self.assertEqual(line["verdict"], verdict, line["reason"])
            self.assertIn(words, line["reason"])

    def test_a_campaign_around_the_cases_keeps_to_their_family(self):
        self.take(LOGS / "resnet_backend.log")
        command = ["fuzz", "--cases", 100, "--jobs", 1, "--json", "--guarded", "--around"]
        result = self.tensorsift(
            None, *command, "mine", corpus("transpose_overlapping"), env=NO_GPU
        )
        self.assertIn(result.returncode, (0, 1), result.stderr)
        self.assertIn("transpose_overlapping.json is left out: overlap", result.stderr)
        kept = [
            json.loads(path.read_text()) for path in (self.folder / "campaign/corpus").iterdir()
        ]
        self.assertGreater(len(kept), 3)
        self.assertEqual({op["op"][:4] for case in kept for op in case["ops"]}, {"conv"})
        self.tensorsift(2, *command, corpus("transpose_overlapping"))

    def test_check_says_what_hits_a_version_and_what_was_never_tried(self):
        def check(code, name, *flags):
            return self.tensorsift(code, "check", corpus(name), *flags).stdout

        old = check(1, "conv_dilated", "--cudnn-version", "9.14", "--gpu", "NVIDIA H200")
        for words in ("eng71, where it is offered", "9.14.0 (H200)", "Fixed in 9.19.0", "eselect"):
            self.assertIn(words, old)
        self.assertNotIn("ever tried", old)
        self.assertIn("no known issue hits it", check(0, "conv_dilated", "--cudnn-version", "9.19"))
        self.assertIn("Never tried on 9.16.0", check(1, "conv_dilated", "--cudnn-version", "9.16"))
        new = check(0, "add_column", "--cudnn-version", "9.27", "--gpu", "B200")
        self.assertIn("cuDNN 9.27.0 was never tried", new)
        self.assertIn("B200 was never tried", new)
        older = check(1, "chain_60", "--cudnn-version", "9.19")
        self.assertIn("pass on cuDNN 9.29.0 with frontend 1.35.1", older)


if __name__ == "__main__":
    unittest.main()
