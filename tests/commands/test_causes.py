"""The causes of a red gate, their findings, and campaigns with a library as their baseline."""

import json
import unittest

from harness import FAKE, ROOT, CommandTest, corpus, lines

RUFF = [ROOT / ".deps/lint/bin/ruff", "check", "--config", ROOT / "ruff.toml"]
FUZZ = ["fuzz", *FAKE, "--focus", "conv", "--jobs", 2, "--seed", 1, "--cases", 60, "--json"]


class CausesTest(CommandTest):
    def gate(self, *flags, **faults):
        old, new = self.pretend_cudnn("9.1.0"), self.pretend_cudnn("9.2.0", **faults)
        return self.tensorsift(1, "gate", *FAKE, "--baseline", old, "--cudnn", new, *flags)

    def own_gate(self, *flags, faulty="eng0", fault="nan"):
        own = ["--only", corpus("conv_f32_nchw"), "--json", *flags]
        return lines(self.gate(*own, fault=fault, faulty=faulty))[0]["causes"][0]

    def test_many_causes_fit_a_screen_and_come_worst_first(self):
        flags = ["--suite", 60, "--json", "--html", "gate.html"]
        result = self.gate(*flags, fault="wrong_element", faulty="eng0")
        causes = lines(result)[0]["causes"]
        self.assertGreater(len(causes), 40)
        text = result.stderr[result.stderr.index("New failures") :]
        self.assertLessEqual(len(text.splitlines()), 40)
        self.assertIn(f"  1. {causes[0]['title']}", text)
        order = ["default_plan", "undocumented", "rounding"]
        impacts = [cause["impact"] for cause in causes]
        self.assertEqual(set(impacts), set(order))
        self.assertEqual(impacts, sorted(impacts, key=order.index))
        files = [self.folder / cause["folder"] / "finding.json" for cause in causes[:4]]
        stages = [json.loads(file.read_text())["stage"] for file in files]
        self.assertEqual(stages, ["done"] * 3 + ["grouped"])
        page = (self.folder / "gate.html").read_text()
        self.assertEqual(page.count("<u class="), len(causes))

    def test_triage_beside_the_checks_gives_the_causes_of_triage_after_them(self):
        def causes(jobs):
            flags = ["--only", *cases, "--jobs", jobs, "--json", "--out", f"jobs{jobs}"]
            found = lines(self.gate(*flags, fault="nan", faulty="eng0"))[0]["causes"]
            return [(cause["title"], cause["cases"], bool(cause["folder"])) for cause in found]

        cases = [corpus(name) for name in ("conv_f32_nchw", "conv_packed", "matmul_f16")]
        # One job leaves no worker for triage until the checks have ended.
        after = causes(1)
        self.assertGreater(len(after), 1)
        self.assertEqual(causes(4), after)

    def test_another_plan_has_less_impact_than_the_default(self):
        self.assertEqual(self.own_gate("--reduce", 0)["impact"], "default_plan")
        self.assertFalse((self.folder / "tensorsift-gate").exists())
        self.assertEqual(self.own_gate(faulty="eng2")["impact"], "other_plan")

    def test_a_reduced_cause_has_a_report_and_a_plain_script(self):
        folder = self.folder / self.own_gate("--out", "causes")["folder"]
        self.assertEqual(folder.parent, self.folder / "causes")
        report = (folder / "report.md").read_text()
        self.assertRegex(report, r"(?s)Description\s+\*\*Expected:.*\*\*Actual:.*\*\*Why this")
        self.assertRegex(report, r"Last known working version\s+cuDNN 9.1.0")
        self.assertIn("It also fails with x \\[8, 32, 16, 16]", report)
        tensors = json.loads((folder / "case.json").read_text())["tensors"]
        self.assertEqual([tensor["name"] for tensor in tensors], ["x", "w", "y"])
        script = (folder / "repro.py").read_text()
        self.assertIn("F.conv2d(", script)
        self.assertLessEqual(len(script.splitlines()), 40)
        self.run_program(0, *RUFF, folder / "repro.py")
        self.tensorsift(1, "replay", *FAKE, "--cudnn", "9.2.0", folder / "real_size.json")

    def test_a_plain_script_for_another_plan_finds_it_by_its_name(self):
        script = self.folder / self.own_gate(faulty="eng1_k1=1")["folder"] / "repro.py"
        self.assertIn('wanted = {"eng1", "k1=1"}', script.read_text())
        self.assertLessEqual(len(script.read_text().splitlines()), 40)
        self.run_program(0, *RUFF, script)

    def test_a_bug_that_plain_buffers_hide_keeps_its_guard_pages(self):
        folder = self.folder / self.own_gate(fault="red_zone_write")["folder"]
        self.assertIn("cuMemAddressReserve", (folder / "repro.py").read_text())

    def test_a_second_gate_keeps_an_edited_report(self):
        folder = self.folder / self.own_gate()["folder"]
        (folder / "report.md").write_text("my notes")
        self.own_gate()
        earlier = [path.read_text() for path in folder.glob("earlier-*")]
        self.assertEqual(earlier, ["my notes"])

    def findings_against(self, baseline, out):
        new = self.pretend_cudnn("9.2.0", fault="nan")
        result = self.tensorsift(1, *FUZZ, "--cudnn", new, "--baseline", baseline, "--out", out)
        paths = (self.folder / out).glob("findings/*/finding.json")
        return result, [json.loads(path.read_text()) for path in paths]

    def test_a_campaign_tells_regressions_from_old_bugs(self):
        result, findings = self.findings_against(self.pretend_cudnn("9.1.0"), "new")
        self.assertEqual({finding["regression"] for finding in findings}, {True})
        self.assertEqual(lines(result)[-1]["regressions"], len(findings))
        self.assertIn("a regression: cuDNN 9.1.0 gets it right", result.stderr)
        # The bug is on another engine there, which is no reason to call it new.
        wrong = self.pretend_cudnn("9.0.0", fault="nan", faulty="eng2")
        result, findings = self.findings_against(wrong, "old")
        self.assertEqual({finding["regression"] for finding in findings}, {False})
        self.assertIn("no regression: cuDNN 9.0.0 fails too", result.stderr)

    def test_a_campaign_favours_the_engines_that_its_baseline_lacks(self):
        old = self.pretend_cudnn("9.1.0", plans="eng0,eng1_k1=1")
        new = self.pretend_cudnn("9.2.0")
        result = self.tensorsift(0, *FUZZ, "--cudnn", new, "--baseline", old)
        self.assertIn("lacks these engines, which get more time: conv eng2\n", result.stderr)
        result = self.tensorsift(0, *FUZZ, "--cudnn", old, "--baseline", new, "--out", "older")
        self.assertNotIn("lacks these engines", result.stderr)

    def test_a_campaign_cannot_have_its_own_library_as_its_baseline(self):
        same = self.pretend_cudnn("9.2.0")
        result = self.tensorsift(2, *FUZZ, "--cudnn", same, "--baseline", same)
        self.assertIn("the cuDNN that is being fuzzed", result.stderr)


if __name__ == "__main__":
    unittest.main()
