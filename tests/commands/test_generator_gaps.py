"""Tests that the generators draw what real cases have, and the tool that says so."""

import unittest

from harness import BUILD, CORPUS, CommandTest

GAPS = BUILD / "bin/generator_gaps"


def pooling(window: int) -> dict[str, object]:
    return {
        "format": 1,
        "tensors": [
            {"name": "x", "type": "f16", "dim": [1, 1, window]},
            {"name": "y", "type": "f16", "dim": [1, 1, 1], "output": True},
        ],
        "ops": [
            {"op": "resample", "in": ["x"], "out": ["y"], "mode": "maxpool", "window": [window]}
        ],
    }


class GeneratorGapsTest(CommandTest):
    def test_the_generators_draw_every_feature_of_the_corpus(self) -> None:
        result = self.run_program(0, GAPS, CORPUS, "--count", 200000, "--allow-pairs", 1)
        self.assertRegex(result.stdout, r"Never drawn: 0 of \d{3,} features")

    def test_a_feature_that_is_never_drawn_is_named_with_its_case(self) -> None:
        self.write("cases/deeper/huge_window.json", pooling(1 << 24))
        self.write("cases/notes.json", {"note": "This file is no case."})
        result = self.run_program(1, GAPS, "cases", "--count", 2000, "--allow-pairs", 100)
        self.assertIn("Read 1 valid cases, and skipped 1 other files.", result.stdout)
        self.assertIn("resample: largest window is 65536 or more (huge_window)", result.stdout)
        self.assertNotIn("resample: op resample (", result.stdout)

    def test_it_is_an_error_to_have_no_case(self) -> None:
        self.write("cases/notes.json", {"note": "This file is no case."})
        self.run_program(2, GAPS, "cases")
        self.assertIn("missing", self.run_program(2, GAPS, "missing").stderr)


if __name__ == "__main__":
    unittest.main()
