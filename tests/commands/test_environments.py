"""The CUDA, the driver and the words that people really have."""

import os
import pathlib
import unittest

from gates import FakeGateTest
from harness import FAKE, NO_GPU, OLD_FRONTEND, corpus, lines, setting

CUDNN = pathlib.Path(setting("CUDNN_LIBRARY")).resolve().parent
CUDART = pathlib.Path(setting("CUDART_LIBRARY")).resolve()
# A driver from before CUDA 12.8, on a machine without a GPU.
OLD_DRIVER = "int cuInit(unsigned flags) { return 100; }"


class LibraryTest(FakeGateTest):
    def library(self, path, source):
        (self.folder / path).parent.mkdir(exist_ok=True)
        self.run_program(0, "clang-19", "-shared", "-fPIC", self.write("a.c", source), "-o", path)
        return (self.folder / path).parent

    def plan(self, code, *flags, folder=None):
        folders = filter(None, [str(folder or ""), os.environ.get("LD_LIBRARY_PATH")])
        env = NO_GPU | {"LD_LIBRARY_PATH": ":".join(folders)}
        return self.tensorsift(code, "replay", "--json", "--gpu", "H200", *flags, env=env)

    def test_a_second_cuda_runtime_in_reach_changes_nothing(self):
        folder = self.library("cuda12/libcudart.so.12", "int cudaFree(void* p) { return 0; }")
        (line,) = lines(self.plan(0, *OLD_FRONTEND, corpus("sdpa_odd_lengths"), folder=folder))
        self.assertEqual(line["verdict"], "planned")

    def test_an_old_driver_does_not_stop_planning(self):
        folder = self.library("driver/libcuda.so.1", OLD_DRIVER)
        flags = ["--only", "--host-only", corpus("conv_packed")]
        self.tensorsift(0, "gate", *flags, env={"LD_LIBRARY_PATH": str(folder)})

    def test_a_cudnn_that_refuses_everything_is_broken_and_has_not_answered(self):
        folder = self.folder / "cudnn"
        folder.mkdir()
        for name in ("libcudnn.so.9", "libcudnn_graph.so.9"):
            (folder / name).write_bytes((CUDNN / name).read_bytes())
        for library in CUDNN.glob("libcudnn_*.so.9"):
            if not (folder / library.name).exists():
                self.library(f"cudnn/{library.name}", "int nothing;")
        result = self.plan(3, "--cudnn", folder, corpus("add_column"))
        self.assertNotIn('"unsupported"', result.stdout)

    def test_the_same_release_elsewhere_lends_the_chosen_one_no_part(self):
        (line,) = lines(self.plan(0, corpus("add_column")))
        other = self.folder / f"system/libcudnn_graph.so.{line['environment']['cudnn']}"
        other.parent.mkdir()
        other.write_bytes((CUDNN / "libcudnn_graph.so.9").read_bytes())
        self.plan(0, "--cudnn", CUDNN, corpus("add_column"), folder=other.parent)

    def test_an_older_cpp_library_in_the_environment_does_not_stop_the_worker(self):
        folder = self.library("conda/libstdc++.so.6.0.29", "int nothing;")
        (folder / "libstdc++.so.6").symlink_to("libstdc++.so.6.0.29")
        env = NO_GPU | {"TENSORSIFT_LIBRARY_PATH": f"{CUDNN}:{CUDART.parent}:{folder}"}
        self.tensorsift(0, "replay", "--gpu", "H200", corpus("add_column"), env=env)


class ExclusiveGpuTest(FakeGateTest):
    def test_a_gate_takes_turns_and_a_campaign_says_why_it_cannot(self):
        lock = str(self.folder / "lock")
        old, new = (self.pretend_cudnn(version, exclusive=lock) for version in ("9.1.0", "9.2.0"))
        cases = [corpus(name) for name in ("add_column", "conv_packed", "conv_dilated")]
        self.gate(0, "", "--only", *cases, "--jobs", 3, "--baseline", old, "--cudnn", new)
        result = self.tensorsift(3, "fuzz", *FAKE, "--time", "5s", "--cudnn", new)
        self.assertIn("exclusive-process", result.stderr)


class WordingTest(FakeGateTest):
    def test_a_slip_gets_a_message_that_names_it(self):
        case = corpus("add_column")
        self.assertIn("such as 9.", self.tensorsift(2, "replay", case, "--cudnn", "9").stderr)
        self.assertIn("first", self.tensorsift(2, "replay", case, "--plans", "frist").stderr)

    def test_a_percentage_may_have_its_sign(self):
        old, new = self.pretend_cudnn("9.1.0"), self.pretend_cudnn("9.2.0", slow="9", faulty="eng0")
        for code, limit in ((1, "5%"), (0, "20%")):
            flags = ["--baseline", old, "--cudnn", new, "--max-slowdown", limit, "--json"]
            (line,) = lines(self.gate(code, "", *self.case(), *flags))
            self.assertEqual(bool(line["reason"]), code == 1)

    def test_the_corpus_is_found_outside_a_checkout(self):
        self.tensorsift(0, "replay", *FAKE, "corpus/add_column.json")


if __name__ == "__main__":
    unittest.main()
