"""What users build outside the checkout: reproducers, and programs on the library."""

import ast
import json
import pathlib
import re
import shutil
import unittest

from harness import BUILD, CORPUS, NO_GPU, ROOT, CommandTest, corpus, lines

HOSTILE = '"); system("boom"); // \\ ??/ @GRAPH@ \n'


def setting(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


class OutsideTest(CommandTest):
    def hostile_case(self, name, tensor):
        return self.write(
            "case.json", corpus(name).read_text().replace(tensor, json.dumps(HOSTILE))
        )

    def test_the_cpp_reproducer_builds_alone_and_crashes_while_the_bug_lives(self):
        case = self.hostile_case("chain_60", '"t0"')
        self.tensorsift(0, "export", case, "--as", "cpp", "--out", "repro.cc")
        folders = [f"{setting('TENSORSIFT_FRONTEND_DIR')}/include"]
        folders += map(setting, ("CUDNN_INCLUDE_DIR", "CUDA_INCLUDE_DIR"))
        libraries = [setting(f"{name}_LIBRARY") for name in ("CUDNN", "CUDART", "NVRTC")]
        flags = [f"-isystem{folder}" for folder in folders] + libraries
        flags += [f"-Wl,-rpath,{pathlib.Path(library).parent}" for library in libraries]
        self.run_program(0, "ccache", "clang++-19", "-std=c++17", "repro.cc", *flags, "-ldl")
        self.assertIn("Assertion", self.run_program(-6, "./a.out", env=NO_GPU).stderr)

    def test_python_reproducers_parse_and_names_stay_strings(self):
        checks = lines(self.tensorsift(1, "check", "--json", CORPUS))
        for case in [c["case"] for c in checks if c["verdict"] != "invalid"]:
            if "sdpa_batch" not in case and "sdpa_f32.json" not in case:
                ast.parse(self.tensorsift(0, "export", case, "--as", "python").stdout)
        program = self.tensorsift(
            0, "export", self.hostile_case("add_column", '"a"'), "--as", "python"
        )
        nodes = ast.walk(ast.parse(program.stdout))
        self.assertIn(HOSTILE, [node.value for node in nodes if isinstance(node, ast.Constant)])
        self.assertIn(
            "cannot be shown",
            self.tensorsift(2, "export", corpus("mma_shape_two"), "--as", "cpp").stderr,
        )

    def test_the_example_builds_on_the_installed_package_and_falls_back(self):
        self.run_program(0, "cmake", "--install", BUILD, "--prefix", self.folder / "prefix")
        shutil.copytree(ROOT / "examples/fallback", self.folder / "example")
        flags = [f"-DCMAKE_PREFIX_PATH={self.folder}/prefix", "-DCMAKE_CXX_COMPILER=clang++-19"]
        self.run_program(0, "cmake", "-G", "Ninja", "-S", "example", "-B", "out", *flags)
        self.run_program(0, "cmake", "--build", "out")
        output = self.run_program(0, "out/fallback").stdout
        self.assertIn("falling back: known issue over-50-ops", output)
        self.assertIn("60 ops on the CPU: the last sum is 488", output)

        installed = self.run_program(
            0, "prefix/bin/tensorsift", "replay", corpus("add_column"), env=NO_GPU
        )
        self.assertIn("planned", installed.stdout)


if __name__ == "__main__":
    unittest.main()
