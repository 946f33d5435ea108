"""The gate against releases that the fake worker plays."""

import json
import unittest
import xml.etree.ElementTree as ElementTree

from harness import FAKE, CommandTest, corpus, lines

OWN = [corpus(name) for name in ("conv_padded_output", "conv_dilated", "add_column")]


class GateTest(CommandTest):
    def gate(self, code, fault, *arguments):
        env = {"FAKE_FAULT": fault, "FAKE_STATE": str(self.folder / "state")}
        return self.tensorsift(code, "gate", *FAKE, "--junit", "gate.xml", *arguments, env=env)

    def junit(self):
        return ElementTree.parse(self.folder / "gate.xml").getroot()[0]

    def test_a_regression_is_red_and_its_fix_is_listed(self):
        self.gate(0, "", "--suite", 90, "--save", "good.json")
        self.gate(0, "reordered", "--baseline", "good.json")
        self.assertEqual(self.junit().get("failures"), "0")

        flags = ["--baseline", "good.json", "--save", "bad.json"]
        self.assertIn("corpus/conv_padded_output.json", self.gate(1, "ignores_gaps", *flags).stdout)
        self.assertEqual(self.junit().get("failures"), str(len(list(self.junit().iter("failure")))))
        self.assertNotEqual(self.junit().get("failures"), "0")

        same = lines(self.gate(0, "ignores_gaps", "--baseline", "bad.json", "--json"))[0]
        fixed = lines(self.gate(0, "", "--baseline", "bad.json", "--json"))[0]
        self.assertIn("corpus/conv_padded_output.json", [entry["case"] for entry in fixed["fixed"]])
        self.assertEqual(len(same["known"]), len(fixed["fixed"]))

    def test_lost_support_is_red(self):
        self.gate(0, "", "--only", *OWN, "--save", "good.json")
        result = self.gate(1, "declines", "--only", *OWN, "--baseline", "good.json")
        self.assertIn("Lost support: 3", result.stdout)

    def test_a_failure_that_does_not_repeat_is_flaky(self):
        result = self.gate(0, "wrong_once", "--only", *OWN, "--jobs", 1)
        self.assertIn("Flaky: 1", result.stdout)

    def test_known_failures_among_ones_own_cases_are_listed(self):
        self.gate(1, "nan", "--only", *OWN, "--save", "bad.json")
        result = self.gate(0, "nan", "--only", *OWN, "--baseline", "bad.json")
        for path in OWN:
            self.assertIn(f"{path}: mismatch", result.stdout)

    def test_it_is_never_green_by_default(self):
        for fault in ("declines", "killed", "gpu_dies"):
            with self.subTest(fault):
                self.gate(3, fault, "--only", *OWN, "--save", "none.json")
                self.assertEqual(self.junit().get("errors"), "1")
                self.assertFalse((self.folder / "none.json").exists())
        self.gate(2, "", "--only", *OWN, self.write("bad.json", "{"))
        self.assertEqual(self.junit().get("errors"), "1")
        self.gate(2, "", "--only", *OWN, "--baseline", corpus("add_column"))
        self.gate(2, "", "--only")

    def test_text_stays_text_in_the_xml(self):
        case = corpus("add_column").read_text().replace('"y"', json.dumps(']]></failure>"&\x01'))
        self.gate(1, "nan", "--only", self.write('<a b="c">.json', case))
        self.assertTrue(self.junit()[0].get("name").endswith('<a b="c">.json'))
        self.assertIn(']]></failure>"&', self.junit()[0][0].text)


if __name__ == "__main__":
    unittest.main()
