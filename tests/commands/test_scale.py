"""Many GPUs, many tasks and their merging, against the fake worker."""

import json
import os
import re
import shutil
import sys
import unittest
import xml.etree.ElementTree as ElementTree

from harness import BUILD, FAKE, PROGRAM, ROOT, CommandTest, corpus, lines

sys.path.append(str(ROOT / "scripts"))
import benchmark_bugs  # noqa: E402

GAPS = {"FAKE_FAULT": "ignores_gaps"}
FUZZ = ["fuzz", *FAKE, "--focus", "conv", "--jobs", 1, "--json"]


class ScaleTest(CommandTest):
    def test_workers_are_spread_over_the_visible_gpus(self):
        worker = self.write(
            "worker",
            f'#!/bin/sh\necho "$CUDA_VISIBLE_DEVICES" >>seen\nexec {BUILD}/bin/fake_worker\n',
        )
        worker.chmod(0o755)
        env = {"CUDA_VISIBLE_DEVICES": "GPU-b,5,GPU-a"}
        for command, gpus, expected in (
            (
                ["fuzz", "--focus", "conv", "--time", "3s", "--from-scratch"],
                "all",
                {"GPU-b", "5", "GPU-a"},
            ),
            (["replay", *[corpus("add_column")] * 3], 2, {"GPU-b", "5"}),
        ):
            self.write("seen", "")
            self.tensorsift(0, *command, "--worker", worker, "--jobs", 3, "--gpus", gpus, env=env)
            # The first of them were the probes.
            self.assertEqual(
                set((self.folder / "seen").read_text().split()[len(expected) :]), expected
            )
        result = self.tensorsift(3, "replay", *FAKE, "--gpus", 4, corpus("add_column"), env=env)
        self.assertIn("asks for 4, and 3 can be seen", result.stderr)
        self.tensorsift(2, "replay", "--gpus", "0,1", corpus("add_column"))

    def test_campaigns_share_their_corpus_and_merge_into_one(self):
        first, second = (
            lines(
                self.tensorsift(
                    1, *FUZZ, "--cases", 60, "--out", f"tasks/{task}", "--peers", "tasks", env=GAPS
                )
            )[0]
            for task in (0, 1)
        )
        self.assertEqual(first["peer_seeds"], 0)
        self.assertGreater(second["peer_seeds"], 0)

        merged = lines(self.tensorsift(1, "merge", "all", "tasks/0", "tasks/1", "--json"))[0]
        self.assertEqual(merged["plan_runs"], first["plan_runs"] + second["plan_runs"])
        self.assertLess(merged["findings"], first["findings"] + second["findings"])
        counts = [
            sum(json.loads(path.read_text())["count"] for path in self.folder.glob(pattern))
            for pattern in ("all/findings/*/finding.json", "tasks/*/findings/*/finding.json")
        ]
        self.assertEqual(counts[0], counts[1])
        self.assertTrue(any(self.folder.glob("all/findings/*/repro.cc")))
        self.tensorsift(1, "replay", *FAKE, "all", env=GAPS)

        self.assertIn("not empty", self.tensorsift(2, "merge", "all", "tasks/0").stderr)
        self.assertIn("twice", self.tensorsift(2, "merge", "new", "tasks/0", "tasks/0/").stderr)
        self.assertIn("tasks/2", self.tensorsift(2, "merge", "new", "tasks/0", "tasks/2").stderr)
        self.tensorsift(0, *FUZZ, "--cases", 20, "--out", "other", env={"FAKE_VERSION": "9.1.0"})
        self.assertIn("9.1.0", self.tensorsift(2, "merge", "mixed", "tasks/0", "other").stderr)

    def test_the_benchmark_counts_what_was_executed(self):
        suite = "".join(
            json.dumps(json.loads(corpus(name).read_text()) | {"note": family}) + "\n"
            for name, family in (
                ("conv_packed", "conv"),
                ("add_column", "pointwise"),
                ("transpose_overlapping", "pointwise"),
            )
        )
        flags = ["--program", PROGRAM, "--suite", self.write("suite", suite), *FAKE, "--json"]
        flags += ["--campaigns", 4, "--seeds", 1]
        figures = lines(self.run_program(0, ROOT / "scripts/benchmark.py", *flags))[0]
        self.assertEqual(figures["baseline"]["distinct_plans"], 2)
        self.assertEqual(figures["tensorsift"]["families"]["pointwise"]["distinct_plans"], 3)
        self.assertEqual(figures["tensorsift"]["plan_runs"], 48)
        kinds = [row["kind"] for row in figures["campaigns"] if row["configurations"] > 0]
        self.assertEqual(kinds, ["conv", "guided", "unguided"])
        conv = figures["campaigns"][0]
        self.assertGreater(conv["kernels"], 0)
        self.assertEqual(conv["focuses"]["conv"]["plan_runs"], conv["plan_runs"])
        self.assertGreater(conv["focuses"]["conv"]["seconds"]["executing"], 0)

    def test_the_ground_truth_is_what_others_reported_or_a_later_release_fixed(self):
        issues = json.loads(corpus("known_issues").read_text())["issues"]
        on_9_19, on_9_29 = (benchmark_bugs.ground_truth(issues, v) for v in ("9.19.0", "9.29.0"))
        self.assertLessEqual({"attention-scale", "rank-2-pointwise"}, set(on_9_19))
        self.assertIn("attention-scale", on_9_29)
        self.assertNotIn("rank-2-pointwise", on_9_29)
        self.assertNotIn("eng71-strides", on_9_19)

    def test_a_bug_is_credited_only_to_a_case_that_an_experiment_ties_to_it(self):
        def replayed(folder, issue, match, first_seen):
            finding = {"stage": "grouped", "first_seen": first_seen}
            path = self.write(f"{folder}/finding.json", finding)
            os.utime(path, (1030, 1030))
            issues = [{"id": issue, "match": match}]
            return {"case": path.with_name("case.json"), "known_issues": issues}

        results = [
            replayed("findings/a", "one", "likely", 3),
            replayed("findings/b", "alias", "same", 7),
            replayed("variants/c", "one", "same", 5),
            replayed("variants/d", "two", "same", 9),
        ]
        roots = {"one": "one", "alias": "one", "two": "two", "three": "three"}
        scores = benchmark_bugs.score_findings(self.folder, 1000, results, roots)
        found = {root: (score.failed, score.reported) for root, score in scores.items()}
        self.assertEqual(found, {"one": (5, 30), "two": (9, None), "three": (None, None)})

    def test_the_benchmark_of_bugs_credits_nothing_on_a_correct_library(self):
        flags = ["--program", PROGRAM, "--seconds", 4, "--seeds", 1, "--jobs", 2, *FAKE]
        env = {"FAKE_VERSION": "9.19.0"}
        text = self.run_program(0, ROOT / "scripts/benchmark_bugs.py", *flags, env=env).stdout
        rows = [row.split() for row in text.splitlines() if row.startswith("attention-scale ")]
        self.assertEqual(rows[0][2:], ["-", "-"])
        self.assertRegex(text, r"Some seed met 0 of the [1-9]\d bugs")

    def test_most_generated_graphs_get_a_plan_and_some_are_odd(self):
        flags = ["--program", PROGRAM, "--focus", "resample,reduction", "--count", 300]
        rows = self.run_program(0, ROOT / "scripts/plan_rates.py", *flags).stdout.splitlines()
        self.assertEqual([row.split()[0] for row in rows], ["resample", "reduction"])
        for row in rows:
            planned, odd = map(float, re.findall(r"([\d.]+)%", row))
            self.assertTrue(60 < planned < 100, row)
            self.assertTrue(15 < odd < 50, row)

    def test_a_total_time_counts_the_earlier_runs(self):
        first, second = (
            lines(self.tensorsift(0, *FUZZ, "--time", "2s", "--total"))[0] for _ in "ab"
        )
        self.assertEqual(first["cases"], second["cases"])

    def shard(self, code, index, fault, *arguments):
        (self.folder / str(index)).mkdir(exist_ok=True)
        flags = ["--shard", f"{index}/2", "--save", f"{index}/gate.json", *arguments]
        return self.tensorsift(code, "gate", *FAKE, *flags, env={"FAKE_FAULT": fault})

    def merge(self, code, *folders):
        shutil.rmtree(self.folder / "all", ignore_errors=True)
        summary = lines(self.tensorsift(code, "merge", "all", *folders, "--json"))[0]
        return summary, ElementTree.parse(self.folder / "all/gate.xml").getroot()[0]

    def test_shards_add_up_to_the_whole_gate(self):
        for index in (0, 1):
            self.assertNotIn("The gate is green", self.shard(0, index, "", "--suite", 40).stdout)
        self.assertEqual(self.merge(0, 0, 1)[0]["gate"], "green")
        shutil.copy(self.folder / "all/gate.json", self.folder / "base.json")
        self.assertIn(
            "shard", self.tensorsift(2, "gate", *FAKE, "--baseline", "0/gate.json").stderr
        )

        whole = lines(
            self.tensorsift(1, "gate", *FAKE, "--baseline", "base.json", "--json", env=GAPS)
        )[0]
        for index in (0, 1):
            self.shard(None, index, "ignores_gaps", "--baseline", "base.json")
        merged, junit = self.merge(1, 1, 0)
        self.assertEqual(
            sorted(new["case"] for new in merged["new"]),
            sorted(new["case"] for new in whole["new"]),
        )
        self.assertEqual(
            (merged["cases"], merged["plan_runs"]), (whole["cases"], whole["plan_runs"])
        )
        self.assertNotEqual(junit.get("failures"), "0")

    def test_a_missing_or_foreign_shard_is_not_green(self):
        self.shard(0, 0, "", "--suite", 40)
        summary, junit = self.merge(3, 0, 1)
        self.assertEqual((summary["gate"], junit.get("errors")), ("undecided", "1"))
        self.assertIn("shard 1", summary["reason"])
        self.assertFalse((self.folder / "all/gate.json").exists())
        self.shard(0, 1, "", "--suite", 42)
        self.assertIn("differ", self.merge(3, 0, 1)[0]["reason"])
        self.write("1/gate.json", (self.folder / "0/gate.json").read_text())
        self.assertIn("twice", self.merge(3, 0, 1)[0]["reason"])
        self.write("1/gate.json", "{")
        self.merge(2, 0, 1)


if __name__ == "__main__":
    unittest.main()
