"""No command exits 0 when something that it was given was not checked."""

import json
import os
import shutil
import signal
import subprocess
import unittest

from gates import FakeGateTest
from harness import FAKE, NO_GPU, PROGRAM, corpus, lines, wait_for
from logs import CONVOLUTION, LEGACY_CALL, LOGS, PROGRAM_THAT_LOGS, UNKNOWN_OP

FUZZ = ["fuzz", *FAKE, "--from-scratch", "--focus", "matmul", "--jobs", 1]
# Moves the wall clock on by two hours, from the second second of the campaign.
CLOCK_JUMP = """
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>
int clock_gettime(clockid_t clock, struct timespec* time) {
  int (*real)(clockid_t, struct timespec*) = dlsym(RTLD_NEXT, "clock_gettime");
  const int result = real(clock, time);
  if (clock == CLOCK_REALTIME && time->tv_sec > atol(getenv("JUMP_AT"))) time->tv_sec += 7200;
  return result;
}
"""


class CaptureTest(FakeGateTest):
    def capture(self, log, ending="exit 0", out="mine"):
        command = ["sh", "-c", f"{PROGRAM_THAT_LOGS}; {ending}", self.write("program.log", log)]
        return self.tensorsift(None, "capture", "--out", out, "--", *command)

    def test_what_a_capture_left_out_makes_the_gate_undecided_in_every_report(self):
        cut = CONVOLUTION + CONVOLUTION[:300]
        for words, log, ending in (
            ("cudnnLRNCrossChannelForward", CONVOLUTION + LEGACY_CALL, "exit 0"),
            ("NOVEL", CONVOLUTION + UNKNOWN_OP, "exit 0"),
            ("cut short", cut, "exit 0"),
            ("graphs may be missing", CONVOLUTION, "kill -SEGV $$"),
        ):
            with self.subTest(words):
                self.capture(log, ending)
                reports = ["--markdown", "gate.md", "--html", "gate.html"]
                result = self.gate(3, "", "--only", "mine", *reports)
                self.assertIn(words, result.stdout)
                for name in ("gate.md", "gate.html", "gate.xml"):
                    self.assertIn(words, (self.folder / name).read_text(), name)
                allowed = self.gate(0, "", "--only", "mine", "--allow-unchecked", "--json")
                self.assertIn(words, str(lines(allowed)[0]["coverage"]["left_out"]))

    def test_a_log_that_cannot_be_read_is_recorded_beside_a_good_one(self):
        good = self.write("good.log", CONVOLUTION)
        (self.folder / "packed.zst").write_bytes(b"\x28\xb5\x2f\xfd" + bytes(60))
        for bad in ("packed.zst", self.write("empty.log", "").name):
            self.tensorsift(2, "import", good, bad, "--out", f"of-{bad}")
            self.assertIn(bad, self.gate(3, "", "--only", f"of-{bad}").stdout)

    def test_a_whole_capture_prints_no_loss(self):
        logs = [LOGS / f"transformer_{side}.log" for side in ("backend", "frontend")]
        self.assertNotIn("Not imported", self.tensorsift(0, "import", *logs, "--out", "a").stdout)
        self.assertIn("Not imported", self.tensorsift(0, "import", logs[0], "--out", "b").stdout)

    def test_a_folder_without_a_record_still_gates(self):
        self.capture(CONVOLUTION + LEGACY_CALL)
        (self.folder / "mine/capture.json").unlink()
        self.gate(0, "", "--only", "mine")

    def test_a_second_capture_does_not_keep_the_first_program(self):
        self.capture(CONVOLUTION)
        (first,) = (self.folder / "mine").glob("conv*.json")
        self.capture(CONVOLUTION.replace("BFLOAT16", "HALF"))
        (second,) = (self.folder / "mine").glob("conv*.json")
        self.assertNotEqual(first, second)
        self.assertTrue(list((self.folder / "mine").glob(f".*/{first.name}")))


class CheckAndReplayTest(FakeGateTest):
    def test_check_answers_for_the_release_of_the_case_or_else_the_one_here(self):
        def check(code, case, *flags):
            return self.tensorsift(code, "check", case, *flags, env=NO_GPU).stdout

        plain = corpus("sdpa_zero_keys")
        captured = self.case(like="sdpa_zero_keys", used=["eng9"], used_on="9.19.0")[1]
        self.assertIn("cuDNN 9.29.0, which was found here", check(0, plain))
        self.assertIn("cuDNN 9.19.0, which cases were captured on", check(1, captured))
        self.assertIn("cuDNN 9.19.0, as asked", check(1, plain, *FAKE, "--cudnn", self.old()))
        check(0, captured, "--cudnn-version", "9.29")

    def old(self):
        return self.pretend_cudnn("9.19.0", plans="eng9")

    def test_replay_without_a_gpu_is_not_clean_unless_planning_was_asked_for(self):
        case = corpus("sdpa_negative_scale")
        self.assertIn("no GPU", self.tensorsift(3, "replay", case, env=NO_GPU).stderr)
        self.tensorsift(0, "replay", "--host-only", case)
        self.tensorsift(0, "replay", "--gpu", "H100", case)

    def test_replay_of_an_inconclusive_case_or_one_too_large_is_not_clean(self):
        tensors = [
            {"name": "x", "type": "f32", "dim": [64, 1024, 1024]},
            {"name": "y", "type": "f32", "dim": [64, 1024, 1024], "output": True},
        ]
        ops = [{"op": "neg", "in": ["x"], "out": ["y"]}]
        large = self.write("large.json", {"format": 1, "tensors": tensors, "ops": ops})
        result = self.tensorsift(3, "replay", *FAKE, large, env={"FAKE_MEMORY": "100000000"})
        self.assertIn("not checked", result.stderr)
        # Without the dump of its mask, attention with dropout cannot be compared.
        case = json.loads(corpus("sdpa_backward_sink_dropout").read_text())
        dump = case["ops"][0].pop("mask_dump")
        case["tensors"] = [
            tensor | {"dim": [min(size, 16) for size in tensor["dim"]]}
            for tensor in case["tensors"]
            if tensor["name"] != dump
        ]
        result = self.tensorsift(3, "replay", *FAKE, self.write("dropout.json", case))
        self.assertIn("inconclusive", result.stderr)

    def test_a_campaign_without_a_gpu_ends_by_saying_so(self):
        result = self.tensorsift(None, "fuzz", "--cases", 60, "--focus", "conv", env=NO_GPU)
        self.assertIn("no kernel was executed", result.stdout.splitlines()[-1])


class GateTest(FakeGateTest):
    def copy(self, name, to):
        (self.folder / to).parent.mkdir(exist_ok=True)
        shutil.copy(corpus(name), self.folder / to)

    def test_an_own_case_that_the_baseline_lacks_gets_no_shipped_waiver(self):
        self.copy("add_column", "mine/a.json")
        engines = {"plans": "eng71,eng0", "faulty": "eng71"}
        self.gate(0, "", "--only", "mine", "--save", "old.json", version="9.14.0", **engines)
        self.copy("conv_padded_output", "mine/b.json")
        flags = ["--only", "mine", "--baseline", "old.json"]
        result = self.gate(3, "ignores_gaps", *flags, version="9.19.0", **engines)
        self.assertIn("baseline lacks the case", result.stdout)

    def test_an_empty_value_is_bad_usage(self):
        for option in ("--baseline", "--cudnn"):
            self.assertIn(option, self.gate(2, "", *self.case(), option, "").stderr)

    def test_a_baseline_of_own_cases_does_not_switch_the_suite_off(self):
        case = self.case()
        self.gate(0, "", *case, "--save", "old.json")
        result = self.gate(3, "", case[1], "--baseline", "old.json", version="9.1.0")
        self.assertIn("suite of 0", result.stderr)

    def test_linked_folders_and_capital_extensions_are_read(self):
        self.copy("add_column", "mine/a.json")
        self.copy("conv_dilated", "mine/b.JSON")
        self.copy("conv_packed", "elsewhere/c.json")
        (self.folder / "mine/linked").symlink_to("../elsewhere")
        flags = ["--only", "mine", "--json"]
        self.assertEqual(lines(self.gate(0, "", *flags, "--save", "old.json"))[0]["cases"], 3)
        (self.folder / "mine/linked").unlink()
        (line,) = lines(self.gate(3, "", *flags, "--baseline", "old.json", version="9.1.0"))
        self.assertEqual([entry["case"] for entry in line["not_run"]], ["mine/linked/c.json"])

    def test_a_failed_run_leaves_no_earlier_result(self):
        for failure in (["--cudnn", "missing"], ["--known-issues", "missing.json"]):
            self.gate(0, "", *self.case(), "--save", "gate.json")
            self.assertNotEqual(
                self.gate(None, "", *self.case(), "--save", "gate.json", *failure).returncode, 0
            )
            self.assertEqual(self.junit().get("errors"), "1")
            self.assertFalse((self.folder / "gate.json").exists())
            self.assertTrue((self.folder / "gate.json.previous").exists())

    def test_shards_of_two_builds_of_one_version_do_not_merge(self):
        cases = [corpus("add_column"), corpus("conv_packed")]
        for index in (0, 1):
            build = self.write(f"build{index}/libcudnn.so.9", {"FAKE_SLOW": str(index)}).parent
            self.shard(0, "", index, "--only", *cases, "--cudnn", build)
        self.assertIn("different builds", self.tensorsift(3, "merge", "all", "0", "1").stderr)

    def test_the_last_line_says_that_an_own_case_is_wrong_on_both_releases(self):
        old, new = (self.pretend_cudnn(v, fault="nan", faulty="eng0") for v in ("9.1.0", "9.2.0"))
        result = self.gate(0, "", *self.case(), "--baseline", old, "--cudnn", new)
        self.assertIn("wrong", result.stdout.splitlines()[-1])


class CampaignTest(FakeGateTest):
    def test_a_campaign_that_is_stopped_is_not_clean_nor_is_its_merge(self):
        command = [str(word) for word in (PROGRAM, *FUZZ, "--time", "8h")]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            wait_for(lambda: len(list(self.folder.glob("campaign/corpus/*"))) > 10)
            process.send_signal(signal.SIGTERM)
        self.assertEqual(process.returncode, 3)
        self.assertIn("stopped", self.tensorsift(3, "merge", "all", "campaign").stderr)
        self.tensorsift(3, "merge", "again", "all")
        self.tensorsift(0, *FUZZ, "--cases", 30)
        self.tensorsift(0, "merge", "whole", "campaign")

    def test_a_jump_of_the_clock_does_not_end_a_campaign(self):
        source = self.write("jump.c", CLOCK_JUMP)
        self.run_program(
            0, "clang-19", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", "jump.so"
        )
        jump_at = int(os.stat(self.write("now", "")).st_mtime) + 1
        env = {"LD_PRELOAD": str(self.folder / "jump.so"), "JUMP_AT": str(jump_at)}
        (summary,) = lines(self.tensorsift(0, *FUZZ, "--time", "6s", "--json", env=env))
        self.assertLess(summary["seconds"], 3600)

    def test_a_merge_that_has_lost_a_new_finding_is_not_clean(self):
        self.tensorsift(1, *FUZZ, "--cases", 75, "--seed", 1, env={"FAKE_FAULT": "nan"})
        for name in ("findings", "variants"):
            for finding in self.folder.glob(f"campaign/{name}/*/finding.json"):
                self.assertIn("id", json.loads(finding.read_text()))
                finding.write_text("")
        self.assertIn("cannot be read", self.tensorsift(3, "merge", "torn", "campaign").stderr)
        for finding in [*self.folder.glob("campaign/findings/*")]:
            shutil.rmtree(finding)
        self.assertIn("is gone", self.tensorsift(3, "merge", "gone", "campaign").stderr)


if __name__ == "__main__":
    unittest.main()
