"""What the tests of the programs share."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import time
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("TENSORSIFT_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin/tensorsift"
CORPUS = ROOT / "corpus"
FAKE = ["--worker", BUILD / "bin/fake_worker"]
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
# Compiling kernels without a GPU takes most of the time of a test that only needs plans.
os.environ["TENSORSIFT_NO_COMPILE"] = "1"
COMPILING = NO_GPU | {"TENSORSIFT_NO_COMPILE": ""}
# It crashes on over 50 ops, which takes no GPU to see.
OLD_FRONTEND = ["--frontend", "1.23"]


def corpus(name):
    return CORPUS / f"{name}.json"


def setting(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.05)


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)
        cache = tempfile.TemporaryDirectory()
        self.addCleanup(cache.cleanup)
        self.cache = pathlib.Path(cache.name)

    def run_program(self, code, *command, env=None, **options):
        """Runs it in the test's folder, and expects this exit code unless it is None."""
        result = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env={**os.environ, "XDG_CACHE_HOME": str(self.cache), **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=500,
            **options,
        )
        if code is not None:
            self.assertEqual(result.returncode, code, result.stdout[-3000:] + result.stderr[-3000:])
        return result

    def tensorsift(self, code, *arguments, **options):
        return self.run_program(code, PROGRAM, *arguments, **options)

    def build_on_the_library(self, project):
        """Installs into `prefix`, builds a CMake project on it, and returns the build folder."""
        self.run_program(0, "cmake", "--install", BUILD, "--prefix", self.folder / "prefix")
        shutil.copytree(project, self.folder / "project")
        flags = [f"-DCMAKE_PREFIX_PATH={self.folder}/prefix", "-DCMAKE_CXX_COMPILER=clang++-19"]
        flags.append("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
        self.run_program(0, "cmake", "-G", "Ninja", "-S", "project", "-B", "out", *flags)
        self.run_program(0, "cmake", "--build", "out", env={"CCACHE_BASEDIR": str(self.folder)})
        return self.folder / "out"

    def pretend_cudnn(self, name, **settings):
        """A folder that makes the fake worker play a release, with FAKE_ before each setting."""
        settings = {f"FAKE_{key.upper()}": value for key, value in settings.items()}
        return self.write(f"{name}/libcudnn.so.9", {"FAKE_VERSION": name, **settings}).parent

    def write(self, name, document):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(document if isinstance(document, str) else json.dumps(document))
        return path
