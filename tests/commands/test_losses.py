"""Nothing of the user's is lost, changed or given away."""

import json
import os
import resource
import shutil
import signal
import subprocess
import unittest

from gates import FakeGateTest
from harness import FAKE, NO_GPU, PROGRAM, ROOT, corpus, wait_for
from logs import CONVOLUTION

FUZZ = ["fuzz", *FAKE, "--from-scratch", "--focus", "matmul", "--jobs", 1, "--seed", 1]
RELEASED = ROOT / "tests/data/released/b56012b/campaign"
FIRST, SECOND = "55f141f5c8", "995de2a0f7"


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


class FindingTest(FakeGateTest):
    def start(self, *arguments, **options):
        command = [str(word) for word in (PROGRAM, *arguments)]
        process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_notes_and_edits_outlive_the_renaming_of_a_finding(self):
        env = {"FAKE_FAULT": "wrong_element"}
        self.tensorsift(1, *FUZZ, "--time", "4s", env=env)
        # This makes each finding one that triage has yet to reduce, under a longer signature.
        for index, file in enumerate([*self.folder.glob("campaign/findings/*/finding.json")]):
            finding = json.loads(file.read_text())
            raw = {"stage": "raw", "signature": finding["signature"] + ", fractions", "aliases": []}
            file.write_text(json.dumps(finding | raw))
            (file.parent / "notes.txt").write_text(f"note {index}")
            (file.parent / ".hidden").write_text(f"hidden {index}")
            (file.parent / "report.md").write_text(f"edit {index}")
            file.parent.rename(file.parent.with_name(f"raw{index}"))
        self.tensorsift(1, *FUZZ, "--time", "1s", "--total", env=env)
        self.assertNotIn(
            "fractions",
            str(
                [
                    json.loads(f.read_text())["signature"]
                    for f in self.folder.glob("campaign/findings/*/finding.json")
                ]
            ),
        )
        texts = {file.read_text() for file in self.folder.glob("campaign/*/*/*") if file.is_file()}
        self.assertLessEqual({"note 0", "hidden 0", "edit 0"}, texts)

    def test_a_hang_that_does_not_repeat_is_kept_with_its_case(self):
        self.tensorsift(1, *FUZZ, "--time", "4s", env={"FAKE_FAULT": "wrong_element"})
        shutil.rmtree(self.folder / "campaign/variants", ignore_errors=True)
        files = list(self.folder.glob("campaign/findings/*/finding.json"))
        for file in files:
            file.write_text(
                json.dumps(json.loads(file.read_text()) | {"stage": "raw", "verdict": "hang"})
            )
        self.assertIn("did not repeat", self.tensorsift(1, *FUZZ, "--time", "1s", "--total").stdout)
        self.assertTrue(all(file.with_name("case.json").exists() for file in files))

    def test_a_merge_copies_files_so_that_an_edit_changes_one_campaign(self):
        shutil.copytree(RELEASED, self.folder / "task")
        self.tensorsift(1, "merge", "all", "task")
        before = (self.folder / f"task/findings/{FIRST}/case.json").read_text()
        (self.folder / f"all/findings/{FIRST}/case.json").write_text("edited")
        self.assertEqual((self.folder / f"task/findings/{FIRST}/case.json").read_text(), before)

    def test_of_two_merges_into_one_folder_the_one_that_succeeds_is_whole(self):
        shutil.copytree(RELEASED, self.folder / "task")
        for attempt in range(5):
            merges = [
                self.start("merge", attempt, "task", stdout=subprocess.DEVNULL) for _ in range(2)
            ]
            self.assertEqual([merge.wait() for merge in merges].count(1), 1)
            self.assertEqual(len(list(self.folder.glob(f"{attempt}/findings/*/case.json"))), 6)
        self.assertEqual(list(self.folder.glob(".*")), [])

    def test_marks_at_once_share_no_temporary_file_and_lose_no_rule(self):
        shutil.copytree(RELEASED, self.folder / "night")
        ids = [folder.name for folder in self.folder.glob("night/findings/*")]
        flags = ["filed", "--rule", "ours.json"]
        marks = [
            self.start("mark", "night", name, *flags, stdout=subprocess.DEVNULL) for name in ids
        ]
        self.assertEqual([mark.wait() for mark in marks], [0] * len(ids))
        self.assertEqual(
            len(json.loads((self.folder / "ours.json").read_text())["issues"]), len(ids)
        )

    def test_a_file_of_rules_keeps_its_edits_its_comments_and_its_link(self):
        shutil.copytree(RELEASED, self.folder / "night")
        rules = self.write("real.json", '{"format": 1, // Ours.\n "issues": [ // None yet ]\n]}')
        (self.folder / "link.json").symlink_to(rules)
        self.tensorsift(0, "mark", "night", FIRST, "filed", "--rule", "link.json")
        rules.write_text(rules.read_text().replace('"id":', '"advice": "by hand", "id":'))
        for name in (FIRST, SECOND):
            self.tensorsift(0, "mark", "night", name, "duplicate", "--rule", "link.json")
        for words in ("// Ours.", "// None yet ]", "by hand", FIRST, SECOND):
            self.assertEqual(rules.read_text().count(words), 1, words)
        self.tensorsift(None, "check", "--known-issues", rules, corpus("add_column"))

    def test_a_saved_gate_follows_a_link(self):
        (self.folder / "link.json").symlink_to("real.json")
        self.gate(0, "", *self.case(), "--save", "link.json")
        self.assertIn("cases", json.loads((self.folder / "real.json").read_text()))

    def test_a_report_and_an_imported_case_name_no_folder(self):
        flags = [corpus("reduce_empty"), "--out", "small.json", "--evidence", "evidence"]
        self.tensorsift(0, "reduce", *flags, env=NO_GPU)
        report = (self.folder / "evidence/report.md").read_text()
        self.assertIn("tensorsift_worker", report)
        self.assertNotIn(str(PROGRAM.parent), report)
        self.tensorsift(0, "import", self.write("private/a.log", CONVOLUTION), "--out", "mine")
        for file in self.folder.glob("mine/*"):
            self.assertNotIn("private", file.read_text())

    def test_a_long_log_and_a_huge_saved_gate_take_bounded_memory(self):
        numbered = "".join(f'{i}: {{"loss": 0.5}}\n' for i in range(2_000_000))
        log = self.write("a.log", CONVOLUTION + numbered)
        self.tensorsift(0, "import", log, "--out", "mine", preexec_fn=limit_memory)
        saved = self.write("huge.json", '{"format": 1, "cases": [' + "{}," * 30_000_000 + "{}]}")
        flags = [*FAKE, *self.case(), "--baseline", saved]
        self.assertIn(
            "huge.json", self.tensorsift(2, "gate", *flags, preexec_fn=limit_memory).stderr
        )

    def test_a_stopped_capture_ends_its_program_and_leaves_no_hidden_folder(self):
        capture = self.start(
            "capture", "--out", "mine", "--", "sh", "-c", "sleep 300 & echo $! > pid; wait"
        )
        pid = self.folder / "pid"
        wait_for(lambda: pid.exists() and pid.read_text())
        capture.send_signal(signal.SIGTERM)
        self.assertNotEqual(capture.wait(), 0)
        self.assertRaises(ProcessLookupError, os.kill, int(pid.read_text()), 0)
        self.assertEqual(list(self.folder.glob("**/.*")), [])

    def test_a_gate_whose_reader_has_left_still_saves(self):
        gate = self.start(
            "gate", *FAKE, *self.case(), "--save", "gate.json", stdout=subprocess.PIPE
        )
        gate.stdout.close()
        self.assertEqual(gate.wait(), 0)
        self.assertTrue((self.folder / "gate.json").exists())


if __name__ == "__main__":
    unittest.main()
