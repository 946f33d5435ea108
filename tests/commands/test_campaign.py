"""Whole campaigns against the fake worker: findings, the page, and ways to be stopped."""

import base64
import hashlib
import html.parser
import json
import os
import pathlib
import re
import resource
import signal
import subprocess
import unittest

from harness import FAKE, PROGRAM, CommandTest, lines, wait_for

GAPS = {"FAKE_FAULT": "ignores_gaps"}
CAUSE = "wrong kernel: eng1, conv, output has gaps"
FUZZ = ["fuzz", *FAKE, "--focus", "conv", "--jobs", 2, "--seed", 1, "--json"]


def processes_with(marker):
    found = []
    for environ in pathlib.Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [environ.parent.name] * (marker.encode() in environ.read_bytes())
        except OSError:
            continue
    return found


class CampaignTest(CommandTest):
    def start(self):
        """Returns a campaign that has stored its first finding."""
        process = subprocess.Popen(
            [str(word) for word in (PROGRAM, *FUZZ)],
            cwd=self.folder,
            env={**os.environ, **GAPS, "MARKER": str(self.folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        wait_for(lambda: any(self.folder.glob("campaign/findings/*/repro.cc")))
        return process

    def findings(self, campaign="campaign"):
        """Reads every stored file, so that a half-written one fails the test."""
        for path in (self.folder / campaign).rglob("[!.]*.json"):
            if ".scratch" not in path.parts:
                json.loads(path.read_text())
        folders = (self.folder / campaign / "findings").iterdir()
        return {
            f["signature"]: f
            for f in (json.loads((p / "finding.json").read_text()) for p in folders)
        }

    def test_a_correct_engine_raises_no_alarm(self):
        summary = lines(self.tensorsift(0, *FUZZ, "--cases", 90, env={"FAKE_FAULT": "split"}))[0]
        self.assertEqual(summary["findings"], 0)
        self.assertGreater(summary["distinct_plans"], 0)
        self.assertEqual(
            sum(summary["distinct_plans_by_family"].values()), summary["distinct_plans"]
        )
        self.assertGreaterEqual(summary["plan_runs"], 4 * summary["distinct_plans"])

    def test_a_budget_of_cases_ends_each_run_long_before_its_time(self):
        first, second = (lines(self.tensorsift(0, *FUZZ, "--cases", 20))[0] for _ in "ab")
        self.assertGreaterEqual(first["cases"], 20)
        self.assertGreaterEqual(second["cases"], first["cases"] + 20)
        # The unused time is not booked, so --total would still grant it.
        self.assertLess(second["seconds"], 3600)
        self.tensorsift(2, *FUZZ, "--cases", 0)

    def test_a_campaign_that_executes_nothing_is_not_clean(self):
        result = self.tensorsift(3, *FUZZ, "--cases", 30, env={"FAKE_FAULT": "declines"})
        self.assertIn("nothing was checked", result.stderr)

    def test_the_default_mix_has_large_graphs(self):
        command = ["fuzz", *FAKE, "--jobs", 1, "--time", "5s", "--from-scratch", "--json"]
        summary = lines(self.tensorsift(3, *command, env={"FAKE_FAULT": "declines"}))[0]
        self.assertGreater(summary["focuses"]["large"]["valid"], 0)

    def test_ctrl_c_ends_with_the_summary_and_the_folder_resumes(self):
        process = self.start()
        self.assertIn("in use by another campaign", self.tensorsift(2, *FUZZ).stderr)
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate()
        self.assertEqual(process.returncode, 1)
        self.assertIn("Interrupted.", err)
        self.assertIn("replay campaign/findings/", err)
        count = self.findings()[CAUSE]["count"]

        resumed = lines(self.tensorsift(1, *FUZZ, "--cases", 60, env=GAPS))[0]
        self.assertGreater(resumed["cases"], json.loads(out)["cases"])
        self.assertEqual(list(self.findings()), [CAUSE])
        self.assertGreaterEqual(self.findings()[CAUSE]["count"], count)
        other = self.tensorsift(2, *FUZZ, env={"FAKE_VERSION": "9.1.0"})
        self.assertIn("a campaign on cuDNN 9.0.0", other.stderr)

    def test_kill_9_leaves_no_worker_and_loses_nothing(self):
        for _ in range(3):
            process = self.start()
            wait_for(lambda: len(processes_with(f"MARKER={self.folder}")) >= 5)
            process.kill()
            process.wait()
            wait_for(lambda: not processes_with(f"MARKER={self.folder}"))
            self.assertIn(CAUSE, self.findings())
        self.tensorsift(1, *FUZZ, "--cases", 45, env=GAPS)
        self.assertEqual(self.findings()[CAUSE]["stage"], "done")

    def test_a_full_disk_is_exit_3_and_loses_nothing(self):
        process = self.start()
        process.terminate()
        process.wait()
        state = (self.folder / "campaign/campaign.json").read_text()

        # Writes past this size fail as they do on a full disk: at the start, and later on.
        for room in (100, len(state) + 200):
            result = self.tensorsift(
                3,
                *FUZZ,
                env={**GAPS, "MARKER": str(self.folder)},
                preexec_fn=lambda n=room: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)),
            )
            self.assertIn("could not write", result.stderr)
            self.assertIn(CAUSE, self.findings())
            wait_for(lambda: not processes_with(f"MARKER={self.folder}"))
        self.tensorsift(1, *FUZZ, "--cases", 45, env=GAPS)

    def test_a_gpu_that_stops_answering_is_exit_3_with_no_finding(self):
        env = {"FAKE_FAULT": "gpu_dies", "FAKE_STATE": str(self.folder / "state")}
        result = self.tensorsift(3, *FUZZ, env=env)
        self.assertIn("the GPU does not answer", result.stderr)
        self.assertEqual(self.findings(), {})

    def test_known_findings_are_listed_and_do_not_set_exit_1(self):
        process = self.start()
        process.terminate()
        process.wait()
        seen = {"cudnn": "9.0.0", "verdicts": ["out_of_bounds", "mismatch"], "signature": CAUSE}
        when = [{"all": ["output has gaps"]}]
        issue = {"id": "gaps", "title": "Gaps", "when": when, "engines": ["eng1"], "seen": [seen]}
        self.write("known.json", {"format": 1, "issues": [issue]})
        for out, flags, words in (
            ("a", ["--baseline", "campaign"], "in the baseline"),
            ("b", ["--known-issues", "known.json"], "known issue gaps"),
        ):
            result = self.tensorsift(0, *FUZZ, "--cases", 100, "--out", out, *flags, env=GAPS)
            self.assertIn(words, result.stderr)
            self.assertEqual(list(self.findings(out)), [CAUSE])
        guarded = ["--cases", 90, "--out", "c", "--guarded", "--known-issues", "known.json"]
        self.assertEqual(lines(self.tensorsift(0, *FUZZ, *guarded, env=GAPS))[0]["findings"], 0)

    def test_a_folder_with_other_files_is_left_alone(self):
        self.write("campaign/thesis.txt", "mine")
        self.assertIn("holds other files", self.tensorsift(2, *FUZZ).stderr)

    def test_text_stays_text_on_the_page(self):
        process = self.start()
        process.terminate()
        process.wait()
        hostile = '</pre><script>alert(1)</script><img src="x">'
        for path in self.folder.glob("campaign/findings/*/finding.json"):
            finding = json.loads(path.read_text())
            finding |= dict.fromkeys(("reason", "log", "what_matters", "known_as"), hostile)
            path.write_text(json.dumps(finding))
        self.tensorsift(0, "report", "campaign")

        tags, text = set(), []
        parser = html.parser.HTMLParser()
        parser.handle_starttag = lambda tag, _: tags.add(tag)
        parser.handle_data = text.append
        page = (self.folder / "campaign/report.html").read_text()
        parser.feed(page)
        self.assertEqual(tags & {"img", "link", "svg"}, {"svg"})
        # The page's policy lets its own script run, and no other.
        (script,) = re.findall("<script>(.*?)</script>", page, re.S)
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        self.assertIn(f"script-src 'sha256-{digest}'", page)
        self.assertIn(hostile, text)
        self.assertIn(CAUSE, text)
        self.assertIn("sdpa: never generated", text)


if __name__ == "__main__":
    unittest.main()
