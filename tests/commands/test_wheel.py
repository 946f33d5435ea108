"""The wheel in a new environment, where the tests of tests/python then run."""

import json
import pathlib
import sys
import unittest

from harness import BUILD, NO_GPU, ROOT, CommandTest, corpus, lines, setting

SHOW_FOLDERS = "import tensorsift.program as p; print(p.environment()['TENSORSIFT_LIBRARY_PATH'])"


class WheelTest(CommandTest):
    def test_the_package_and_the_plugin_work_as_installed(self):
        self.run_program(0, ROOT / "scripts/wheel")
        (wheel,) = (ROOT / "dist").glob("tensorsift-*-py3-none-manylinux*.whl")
        self.run_program(0, sys.executable, "-m", "venv", "env")
        self.run_program(0, "env/bin/pip", "install", "--quiet", wheel, "pytest==8.4.2")
        listed = self.run_program(0, "env/bin/pip", "list", "--format", "json").stdout
        self.assertFalse([entry for entry in json.loads(listed) if "nvidia" in entry["name"]])

        # The loader's cache could know of a cuDNN.
        (packages,) = self.folder.glob("env/lib/*/site-packages")
        worker = packages / "tensorsift/installation/bin/tensorsift_worker"
        bare = self.write(
            "bare", f'#!/bin/sh\nexec /lib64/ld-linux-x86-64.so.2 --inhibit-cache {worker} "$@"\n'
        )
        bare.chmod(0o755)
        replay = ["env/bin/tensorsift", "replay", "--json", "--host-only", corpus("add_column")]
        result = self.run_program(3, *replay, "--worker", bare, env={"LD_LIBRARY_PATH": ""})
        self.assertIn("pip install 'tensorsift[cudnn]'", result.stderr)

        # As NVIDIA's wheels would, without their gigabyte.
        for package, library in (("cudnn", "CUDNN_LIBRARY"), ("cu13", "CUDART_LIBRARY")):
            (packages / "nvidia" / package).mkdir(parents=True)
            folder = pathlib.Path(setting(library)).resolve().parent
            (packages / "nvidia" / package / "lib").symlink_to(folder)
        (line,) = lines(self.run_program(0, *replay, env=NO_GPU))
        own = (packages / "nvidia/cudnn/lib").resolve()
        self.assertEqual(line["environment"]["cudnn_path"], str(own))
        fuzz = ["env/bin/tensorsift", "fuzz", "--cases", 75, "--focus", "conv", "--json"]
        self.assertGreater(lines(self.run_program(None, *fuzz, env=NO_GPU))[0]["cases"], 0)

        self.assertIn("sbatch", self.run_program(0, "env/bin/tensorsift-slurm", "--help").stdout)
        released = ROOT / "tests/data/released/f749732/program/use_package.py"
        self.run_program(0, "env/bin/python", released, env=NO_GPU)

        tests = [
            "env/bin/pytest",
            "-p",
            "pytester",
            "-p",
            "no:cacheprovider",
            ROOT / "tests/python",
        ]
        self.run_program(0, *tests, env=NO_GPU | {"TENSORSIFT_BUILD": str(BUILD)})

        # The JIT-only wheel has a folder of its own.
        (packages / "nvidia/cudnn").rename(packages / "nvidia/cudnn_jit")
        self.assertIn("cudnn_jit", self.run_program(0, "env/bin/python", "-c", SHOW_FOLDERS).stdout)

        self.run_program(0, "env/bin/pip", "install", "--quiet", "pytest==6.2.5")
        self.write("unrelated/test_a.py", "def test_a(): assert True")
        self.run_program(0, "env/bin/pytest", "--assert=plain", "unrelated")


if __name__ == "__main__":
    unittest.main()
