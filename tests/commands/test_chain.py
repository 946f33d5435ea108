"""From a capture to a merge: lose or worsen any one thing, and the exit code is not 0."""

import json
import random
import shutil
import unittest

from gates import FakeGateTest
from harness import FAKE
from logs import LEGACY_CALL, PROGRAM_THAT_LOGS, UNKNOWN_OP, logged_convolution

FAULTS = ["nan", "wrong_element", "red_zone_write", "device_fault", "execute_error", "crash"]
MISHAPS_OF_A_GATE = [
    "legacy call",
    "unknown op",
    "cut log",
    "program fails",
    "case deleted",
    "case and record deleted",
    "case torn",
    "record torn",
    "baseline torn",
    "wrong kernel",
    "graphs declined",
    "no memory",
    "no gpu",
    "slower",
    "other build",
    "rerun fails",
    "shard deleted",
    "shard doubled",
]


class ChainTest(FakeGateTest):
    def setUp(self):
        super().setUp()
        self.root = self.folder

    def enter(self, name):
        self.folder = self.root / name
        self.folder.mkdir()

    def any_file(self, rng, pattern):
        return rng.choice(sorted(self.folder.glob(pattern)))

    def gate_chain(self, rng, mishap):
        """Captures, saves a baseline, gates in shards and merges. Gives the last exit code."""
        log = [logged_convolution(channels) for channels in rng.sample(range(1, 9), 4)]
        extra = {
            "legacy call": LEGACY_CALL,
            "unknown op": UNKNOWN_OP,
            "cut log": log[0][:99] + "\n",
        }
        log.insert(rng.randrange(4), extra.get(mishap, ""))
        script = f"{PROGRAM_THAT_LOGS}; exit {int(mishap == 'program fails')}"
        self.tensorsift(
            None,
            "capture",
            "--out",
            "mine",
            "--",
            "sh",
            "-c",
            script,
            self.write("a.log", "".join(log)),
        )
        old = self.pretend_cudnn("9.1.0")
        self.gate(None, "", "--only", "mine", "--cudnn", old, "--save", "old.json")

        case = self.any_file(rng, "mine/conv*.json")
        if mishap in ("case deleted", "case and record deleted"):
            case.unlink()
        if mishap == "case and record deleted":
            (self.folder / "mine/capture.json").unlink()
        torn = {"case torn": case, "record torn": "mine/capture.json", "baseline torn": "old.json"}
        if mishap in torn:
            self.write(torn[mishap], (self.folder / torn[mishap]).read_text()[:-20])
        worse = {
            "wrong kernel": {"fault": rng.choice(FAULTS), "faulty": rng.choice(["eng0", "eng2"])},
            "graphs declined": {"fault": "declines"},
            "no memory": {"memory": "1"},
            "no gpu": {"gpu": ""},
            "slower": {"slow": "30", "faulty": "eng0"},
        }
        new = self.pretend_cudnn("9.2.0", **worse.get(mishap, {}))
        other = self.write(
            "other/libcudnn.so.9", {"FAKE_VERSION": "9.2.0", "FAKE_SLOW": "1"}
        ).parent
        unlucky = rng.randrange(2)
        flags = ["--only", "mine", "--baseline", "old.json", "--max-slowdown", 10, "--cudnn"]
        for index in (0, 1):
            self.shard(
                None,
                "",
                index,
                *flags,
                other if (mishap, index) == ("other build", unlucky) else new,
            )
        if mishap == "rerun fails":
            self.shard(None, "", unlucky, *flags, "missing")
        if mishap == "shard deleted":
            (self.folder / f"{unlucky}/gate.json").unlink()
        if mishap == "shard doubled":
            shutil.copy(self.folder / f"{unlucky}/gate.json", self.folder / f"{1 - unlucky}")
        return self.tensorsift(None, "merge", "all", "0", "1").returncode

    def test_the_chain_of_a_gate(self):
        for seed in (1, 2):
            for mishap in ["", *MISHAPS_OF_A_GATE]:
                with self.subTest(mishap, seed=seed):
                    self.enter(f"{mishap}{seed}")
                    self.assertEqual(self.gate_chain(random.Random(seed), mishap) == 0, not mishap)

    def fuzz(self, code, out, fault, *flags):
        fixed = ["--from-scratch", "--focus", "matmul", "--jobs", 1, "--cases", 60, "--seed", 1]
        self.tensorsift(
            code, "fuzz", *FAKE, *fixed, "--out", out, *flags, env={"FAKE_FAULT": fault}
        )

    def test_the_chain_of_a_campaign(self):
        (self.folder / "none").mkdir()
        self.fuzz(1, "before", "wrong_element", "--baseline", "none")
        self.tensorsift(0, "mark", "before", "all", "filed")
        self.fuzz(0, "tasks/marked", "wrong_element", "--baseline", "before")
        self.fuzz(0, "tasks/clean", "")
        self.fuzz(1, "worse", "device_fault", "--baseline", "before")

        def edit(file, **keys):
            file.write_text(json.dumps(json.loads(file.read_text()) | keys))

        def add_worse():
            return shutil.copytree(self.root / "worse", self.folder / "worse")

        rng = random.Random(1)
        mishaps = {
            "": lambda: None,
            "marks lost": lambda: shutil.rmtree(self.folder / "marked/marks"),
            "finding torn": lambda: self.any_file(rng, "*/findings/*/finding.json").write_text("{"),
            "case lost": lambda: self.any_file(rng, "*/findings/*/case.json").unlink(),
            "state torn": lambda: self.any_file(rng, "*/campaign.json").write_text("{"),
            "task stopped": lambda: edit(self.any_file(rng, "*/campaign.json"), unfinished=True),
            "task never ran": (self.root / "task never ran/empty").mkdir,
            "task left only a log": lambda: self.write("failed/slurm.log", "killed"),
            "worse task": add_worse,
            "worse task lost its findings": lambda: shutil.rmtree(add_worse() / "findings"),
        }
        for name, mishap in mishaps.items():
            with self.subTest(name):
                self.folder = shutil.copytree(self.root / "tasks", self.root / (name or "whole"))
                mishap()
                merged = self.tensorsift(None, "merge", "../merged " + name, *self.folder.iterdir())
                self.assertEqual(merged.returncode == 0, not name, merged.stderr)


if __name__ == "__main__":
    unittest.main()
