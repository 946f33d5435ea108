"""What `check`, the guard, `import` and `errata` say is what each release of cuDNN does."""

import json
import unittest

from gates import FakeGateTest
from harness import CORPUS, FAKE, NO_GPU, OLD_FRONTEND, corpus, lines
from logs import CONVOLUTION, LOGS, logged_convolution

ISSUES = json.loads(corpus("known_issues").read_text())["issues"]


def is_of(record, cudnn, frontend):
    setup = record.get("cudnn"), record.get("frontend"), record.get("cudnn_config")
    return setup == (cudnn, frontend, None) and "gpu" in record


class KnownIssueTest(FakeGateTest):
    def check(self, version, *cases):
        """Each case's issues by id. No worker starts, so no default plan rules one out."""
        flags = ["--json", "--cudnn-version", version, "--worker", "/bin/false"]
        checked = lines(self.tensorsift(None, "check", *flags, *cases))
        return [{issue["id"]: issue for issue in line.get("issues", [])} for line in checked]

    def test_the_guard_keeps_a_leaky_relu_from_the_engine_that_drops_its_slope(self):
        env = {"FAKE_VERSION": "9.29.0", "FAKE_PLANS": "eng3,eng1"}
        # The fake engine runs a ReLU only where a reduction follows.
        case = json.loads(corpus("relu_slope_half").read_text())
        case["tensors"][1]["output"] = False
        case["tensors"].append({"name": "sum", "type": "f32", "dim": [1, 8, 1, 1], "output": True})
        case["ops"].append({"op": "reduction", "mode": "add", "in": ["y"], "out": ["sum"]})
        flags = [*FAKE, "--guarded", "--json", self.write("leaky.json", case)]
        (line,) = lines(self.tensorsift(0, "replay", *flags, env=env))
        self.assertEqual([plan["name"] for plan in line["plans"]], ["eng1"])

    def test_check_names_an_issue_where_it_was_seen_and_not_where_its_case_passed(self):
        issues = [issue for issue in ISSUES if issue["when"] and "target" not in issue]
        cases = [CORPUS / issue["failing_case"] for issue in issues]
        for release in (("9.14.0", None), ("9.19.0", None), ("9.29.0", "1.35.1")):
            passed = 0
            for issue, met in zip(issues, self.check(release[0], *cases), strict=True):
                absences = [r["verdict"] for r in issue.get("not_seen", []) if is_of(r, *release)]
                if any(is_of(record, *release) for record in issue.get("seen", [])):
                    self.assertEqual(met[issue["id"]]["certainty"], "seen", release)
                elif absences == ["pass"]:
                    passed += 1
                    self.assertNotIn(issue["id"], met, release)
            self.assertGreater(passed, 0)

    def test_the_sink_gradient_of_padded_statistics_is_wrong_until_its_fix(self):
        case = corpus("sdpa_backward_sink_padded_statistics")
        self.assertIn("attention-sink-padded-statistics", self.check("9.29", case)[0])
        self.assertNotIn("attention-sink-padded-statistics", self.check("9.30", case)[0])

    def test_attention_is_never_valid_on_a_guess_at_its_engines(self):
        case = corpus("sdpa_backward_zero_keys")
        # 9.14 was seen to number the faulty engine 2, and nobody has tried 9.16.
        for version in ("9.14.0", "9.16.0"):
            env = {"FAKE_VERSION": version, "FAKE_PLANS": "eng2"}
            self.tensorsift(1, "check", *FAKE, "--cudnn-version", version, case, env=env)
            (line,) = lines(
                self.tensorsift(0, "replay", *FAKE, "--guarded", "--json", case, env=env)
            )
            self.assertEqual(line["verdict"], "refused")

    def test_the_rule_for_odd_groups_is_as_narrow_as_the_experiments(self):
        case = json.loads(corpus("conv_15_groups_f16").read_text())
        for tensor in case["tensors"]:
            tensor["dim"][1] *= 2
            tensor["dim"][0] *= 2
            del tensor["stride"]
        narrow, wide = self.check("9.19", corpus("conv_15_groups_f16"), self.write("8.json", case))
        self.assertIn("conv-eng22-groups", narrow)
        self.assertNotIn("conv-eng22-groups", wide)
        text = self.tensorsift(1, "check", "--cudnn-version", "9.22", corpus("sdpa_negative_scale"))
        self.assertIn("How sure:   The issue is assumed", text.stdout)

    def test_a_b300_is_documented_like_a_b200(self):
        cases = [corpus(name) for name in ("sdpa_odd_lengths", "sdpa_fp8_backward", "conv_packed")]
        b200, b300 = (
            [
                line["documented"]
                for line in lines(self.tensorsift(None, "check", "--json", "--gpu", gpu, *cases))
            ]
            for gpu in ("B200", "B300")
        )
        self.assertEqual(b300, b200)
        self.tensorsift(0, "replay", "--gpu", "sm103", corpus("conv_packed"))


class PlanTest(FakeGateTest):
    def test_a_crash_is_named_after_the_frame_that_faulted_though_a_library_raised_it_again(self):
        def signature(fault):
            flags = [*FAKE, "--json", corpus("add_column")]
            return lines(self.tensorsift(1, "replay", *flags, env={"FAKE_FAULT": fault}))[0][
                "signature"
            ]

        self.assertEqual(signature("crash_raised_again"), signature("crash"))

    def test_a_used_plan_is_run_whatever_the_order_of_its_knobs_and_though_it_is_not_offered(self):
        case = self.case(used=["eng5_k24=1_k3=2", "eng9_k0=1"], used_on="9.0.0")[1]
        flags = [*FAKE, "--json", "--plans", "used", case]
        (line,) = lines(
            self.tensorsift(0, "replay", *flags, env={"FAKE_PLANS": "eng0,eng5_k3=2_k24=1"})
        )
        ran = [plan["name"] for plan in line["plans"] if plan["verdict"] == "pass"]
        self.assertEqual((ran, line["warnings"]), (["eng0", "eng5_k3=2_k24=1", "eng9_k0=1"], []))

    def test_errata_keeps_the_rules_that_pytorch_drops_and_is_not_advised_without_rules(self):
        def errata(fault):
            flags = [*FAKE, corpus("conv_packed"), "--out", "errata.json"]
            output = self.tensorsift(0, "errata", *flags, env={"FAKE_FAULT": fault}).stdout
            rules = json.loads((self.folder / "errata.json").read_text())["rules"]
            return output, {(rule["operation"], rule["engine"]) for rule in rules}

        output, rules = errata("nan")
        self.assertLessEqual({("ConvFwd", 1), ("ConvFwd", 23), ("ConvBwdData", 23)}, rules)
        self.assertIn("CUDNN_ERRATA_JSON_FILE=", output)
        self.assertNotIn("CUDNN_ERRATA_JSON_FILE=", errata("")[0])

    def test_an_mlir_reproducer_has_the_generic_form_that_every_llvm_parses(self):
        flags = [corpus("mma_m16n8k16"), "--as", "mlir"]
        self.assertIn('"nvgpu.mma.sync"(', self.tensorsift(0, "export", *flags, env=NO_GPU).stdout)


class ImportTest(FakeGateTest):
    def take(self, log, code=0):
        result = self.tensorsift(
            code, "import", self.write("a.log", log), "--out", "mine", "--json"
        )
        (report,) = lines(result)
        cases = [json.loads((self.folder / made["case"]).read_text()) for made in report["cases"]]
        return cases, " ".join(entry["reason"] for entry in report["skipped"])

    def logged(self, case):
        """The line of JSON in which frontend 1.23 logs the case."""
        log = self.folder / "frontend.log"
        env = {"CUDNN_FRONTEND_LOG_INFO": "1", "CUDNN_FRONTEND_LOG_FILE": str(log)}
        flags = ["--gpu", "H200", *OLD_FRONTEND, self.write("case.json", case)]
        self.tensorsift(None, "replay", *flags, env=env)
        return next(line for line in log.read_text().splitlines() if '"tag":"SDPA' in line)

    def test_assumed_lengths_fit_the_logged_total(self):
        case = json.loads(corpus("sdpa_backward_sink_ragged").read_text())
        case["ops"][0] |= {"total_queries": 64, "total_keys": 128}
        (imported,), _ = self.take(self.logged(case))
        (lengths,) = [t for t in imported["tensors"] if t["name"] == "q_lengths"]
        self.assertEqual(sum(lengths["values"]), 64)

    def test_a_limit_on_keys_without_pages_is_no_reason_to_refuse(self):
        graph = json.loads(self.logged(json.loads(corpus("sdpa_fp8_128").read_text())))
        graph["nodes"][0]["max_seq_len_kv"] = 128
        (imported,), _ = self.take(json.dumps(graph))
        self.assertEqual(imported["ops"][0]["op"], "sdpa_fp8")

    def test_a_block_mask_that_was_logged_as_q_is_told_from_it(self):
        case = json.loads(corpus("sdpa_odd_lengths").read_text())
        case["tensors"].append({"name": "mask", "type": "u8", "dim": [1, 2, 1, 1]})
        case["ops"][0]["block_mask"] = "mask"
        (imported,), _ = self.take(self.logged(case))
        self.assertEqual(imported["tensors"][0]["dim"], case["tensors"][0]["dim"])
        self.assertIn("block_mask", imported["ops"][0])

    def test_a_factor_that_the_format_cannot_hold_is_not_dropped(self):
        cases, reasons = self.take(CONVOLUTION + logged_convolution(8, alpha2=0.0, B="3"))
        self.assertEqual(len(cases), 1)
        self.assertIn("alpha2", reasons)

    def test_a_graph_api_log_without_json_gets_its_true_cause(self):
        log = (LOGS / "llama_frontend.log").read_text()
        without = "".join(line for line in log.splitlines(True) if not line.startswith("{"))
        _, reasons = self.take(without, code=2)
        self.assertIn("without JSON", reasons)
        self.assertNotIn("older interface", reasons)

    def test_an_execution_that_cudnn_cut_off_is_read_from_its_json(self):
        header = "I! CuDNN (v91900 56) function cudnnBackendExecute{}() called:\n"
        thread = "i! Process=1; Thread=1; GPU=0; Handle=0x1; StreamId=(nil).\n"
        executed = CONVOLUTION.replace("};\n", ', "engine": {"engineId": 7, "knobChoices": {}}};\n')
        cut = header.format("") + "i!     handle: type=cudnnHandle_t;\ni!     strideA: val=[12\n\n"
        graph = "i!     opGraph: type=CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:\ni!         x: 1;\n"
        for before in (cut, f"{cut}{graph}i!     engine_id: type=int; val=7;\n"):
            log = before + header.format("GraphVisualize") + executed + thread
            (case,), reasons = self.take(log)
            self.assertEqual((case["used"], case["executions"], reasons), (["eng7"], 1, ""))

    def test_an_autotuners_trials_may_be_logged_as_text_and_as_json_by_turns(self):
        def record(function, body):
            heading = f"I! CuDNN (v92900 40) function cudnnBackend{function}() called:\n"
            return f"{heading}{body}i! Process=1; Thread=1; GPU=0; Handle=0x1; StreamId=(nil).\n"

        def execution(engine):
            if engine % 2:
                return record("Execute", f"{graph}i!     engine_id: type=int; val={engine};\n")
            plan = f', "engine": {{"engineId": {engine}, "knobChoices": {{}}}}}};\n'
            as_json = record("ExecuteGraphVisualize", CONVOLUTION.replace("};\n", plan))
            return record("Execute", "i!     handle: type=cudnnHandle_t;\n") + as_json

        graph = "i!     opGraph: type=CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:\ni!         x: 1;\n"
        log = record("Finalize", graph) + record("FinalizeGraphVisualize", CONVOLUTION)
        (case,), _ = self.take(log + "".join(map(execution, (1, 1, 2, 2, 3, 3, 3, 3, 3))))
        self.assertEqual((len(case["used"]), case["executions"]), (3, 3))


if __name__ == "__main__":
    unittest.main()
