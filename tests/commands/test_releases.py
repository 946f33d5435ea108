"""Releases by name, and bisect. pip is real, and its index is a folder of pretend wheels."""

import json
import os
import shutil
import subprocess
import sys
import unittest
import zipfile

from harness import FAKE, PROGRAM, CommandTest, corpus, lines, wait_for

LIBRARIES = ["libcudnn_graph", "libcudnn_engines_runtime_compiled", "libcudnn_engines_precompiled"]


class ReleaseTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.index, self.cache = self.folder / "index", self.folder / "the cache"
        self.index.mkdir()
        self.variables = {}
        self.wheel("nvidia_cuda_nvrtc_cu12", "12.1", {"libnvrtc.so.12": "."})
        self.wheel("nvidia_cublas_cu12", "12.1", {"libcublas.so.12": "."})

    def wheel(self, package, version, files):
        path = self.index / f"{package}-{version}-py3-none-any.whl"
        about = f"{package}-{version}.dist-info"
        with zipfile.ZipFile(path, "w") as wheel:
            for name, text in files.items():
                wheel.writestr(f"nvidia/any/lib/{name}", text)
            wheel.writestr(
                f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
            )
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{about}/RECORD", "")
        return path

    def publish(self, version, fault="", **more):
        settings = {"FAKE_VERSION": version.rsplit(".", 1)[0], "FAKE_FAULT": fault, **more}
        files = {f"{name}.so.9": "." for name in LIBRARIES}
        return self.wheel(
            "nvidia_cudnn_cu12", version, {"libcudnn.so.9": json.dumps(settings), **files}
        )

    def index_variables(self):
        return {
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.index),
            "TENSORSIFT_CACHE": str(self.cache),
        }

    def command(self, code, *arguments):
        env = self.variables | self.index_variables()
        return self.tensorsift(code, *arguments, *FAKE, "--json", env=env)

    def replay(self, code, cudnn):
        return self.command(code, "replay", corpus("add_column"), "--cudnn", cudnn)

    def version(self, cudnn):
        return lines(self.replay(0, cudnn))[0]["environment"]["cudnn"]

    def test_an_environment_gets_the_build_for_its_own_cuda(self):
        for cuda in (12, 13):
            settings = json.dumps({"FAKE_VERSION": "9.2.0", "FAKE_GPU": f"CUDA {cuda}"})
            files = {f"{name}.so.9": "." for name in LIBRARIES} | {"libcudnn.so.9": settings}
            self.wheel(f"nvidia_cudnn_cu{cuda}", "9.2.0.1", files)
        for cuda in (12, 13):
            runtime = self.write(f"cuda{cuda}/libnvrtc.so.{cuda}", "")
            self.variables = {"TENSORSIFT_LIBRARY_PATH": str(runtime.parent)}
            self.assertEqual(lines(self.replay(0, "9.2"))[0]["environment"]["gpu"], f"CUDA {cuda}")

    def test_an_environment_without_pip_fetches_through_uv(self):
        self.publish("9.2.0.1")
        self.run_program(0, sys.executable, "-m", "venv", "--without-pip", "env")
        # This stands in for `uv tool run --quiet --python=PYTHON pip`.
        self.write("env/bin/uv", f'#!/bin/sh\nshift 5\nexec {sys.executable} -m pip "$@"\n').chmod(
            0o755
        )
        self.variables = {"PATH": str(self.folder / "env/bin")}
        self.assertEqual(self.version("9.2"), "9.2.0")

    def test_a_fetch_that_is_stopped_leaves_no_hidden_folder(self):
        self.publish("9.2.0.1")
        stall = f'case "$*" in *" install "*) touch {self.folder}/begun; exec sleep 100;; esac'
        self.write("bin/python3", f'#!/bin/sh\n{stall}\nexec {sys.executable} "$@"\n').chmod(0o755)
        env = os.environ | self.index_variables()
        env["PATH"] = f"{self.folder}/bin:{env['PATH']}"
        command = [PROGRAM, "replay", *FAKE, corpus("add_column"), "--cudnn", "9.2"]
        with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as process:
            wait_for((self.folder / "begun").exists)
            process.terminate()
        self.assertEqual([path for path in self.cache.glob(".*") if path.is_dir()], [])

    def test_a_name_is_fetched_once_and_then_needs_no_index(self):
        for version in ("9.2.0.1", "9.2.1.5", "9.20.0.3"):
            self.publish(version)
        self.assertEqual([self.version(name) for name in ("9.2", "latest")], ["9.2.1", "9.20.0"])
        self.assertIn("from 9.2.0.1 to 9.20.0.3", self.replay(3, "9.3").stderr)
        shutil.rmtree(self.index)
        self.assertEqual(self.version("9.2"), "9.2.1")
        for name in ("9.2.0", "latest", "9.2-jit"):
            self.assertIn("may be offline", self.replay(3, name).stderr)

    def test_jit_keeps_three_libraries_and_the_cache_can_be_moved(self):
        self.publish("9.4.0.1")
        self.version("9.4-jit")
        self.cache = self.cache.rename(self.folder / "moved")
        kept = {path.name: path.exists() for path in (self.cache / "9.4.0.1-jit").iterdir()}
        self.assertTrue(all(kept.values()))
        self.assertEqual(len([name for name in kept if name.startswith("libcudnn")]), 3)
        self.assertNotIn("libcudnn_engines_precompiled.so.9", kept)

    def test_a_wheel_is_a_candidate_and_a_name_a_baseline(self):
        self.publish("9.1.0.1")
        flags = ["--baseline", "9.1", "--cudnn", self.publish("9.2.0.1", "nan")]
        result = self.command(1, "gate", "--only", corpus("add_column"), *flags)
        self.assertIn("Baseline:  cuDNN 9.1.0", result.stderr)
        self.assertIn("holds no libcudnn", self.replay(2, self.wheel("other", "1", {})).stderr)
        self.assertIn(
            "pip ended with", self.replay(3, self.write("x-1-py3-none-any.whl", "?")).stderr
        )

    def test_a_folder_with_the_name_of_a_release_is_a_folder(self):
        self.pretend_cudnn("9.5.1")
        self.assertEqual(self.version("9.5.1"), "9.5.1")

    def test_a_missing_library_is_no_finding(self):
        self.publish("9.1.0.1", "lacks_cublas")
        self.assertIn("cuBLAS", lines(self.replay(3, "9.1"))[0]["reason"])

    def test_bisect_finds_the_start_and_the_end_without_fetching_every_release(self):
        for minor in range(1, 17):
            fault = "lacks_cublas" if minor == 3 else "nan" if 4 <= minor <= 10 else ""
            self.publish(f"9.{minor}.0.1", fault)
        (report,) = lines(self.command(0, "bisect", corpus("add_column")))
        changes = [
            (entry["change"], entry["after"], entry["release"]) for entry in report["changes"]
        ]
        self.assertEqual(
            changes, [("starts", "9.2.0.1", "9.4.0.1"), ("stops", "9.10.0.1", "9.11.0.1")]
        )
        self.assertLess(len(report["releases"]), 11)

        shutil.rmtree(self.index)
        offline = self.command(0, "bisect", corpus("add_column"), "--from", "9.4", "--to", "9.11")
        self.assertIn("only the releases in the cache", offline.stderr)
        self.assertEqual(lines(offline)[0]["changes"], report["changes"][1:])
        self.command(3, "bisect", corpus("add_column"), "--from", "9.3", "--to", "9.3")
        self.command(2, "bisect", corpus("add_column"), "--from", "old")

    def test_bisect_from_latest_ignores_a_cached_release_of_the_other_configuration(self):
        self.publish("9.4.0.1")
        self.version("9.4-jit")
        (report,) = lines(self.command(0, "bisect", corpus("add_column"), "--from", "latest"))
        self.assertEqual([entry["release"] for entry in report["releases"]], ["9.4.0.1"])

    def test_bisect_calls_it_no_fix_when_the_engine_is_gone(self):
        self.publish("9.1.0.1", "nan")
        self.publish("9.2.0.1", "nan", FAKE_PLANS="eng0,eng2")
        self.publish("9.3.0.1", "nan")
        self.publish("9.4.0.1")
        for start, end, absent in (("9.1", "9.2", True), ("9.3", "9.4", False)):
            flags = ["--from", start, "--to", end]
            (report,) = lines(self.command(0, "bisect", corpus("add_column"), *flags))
            self.assertEqual(report["changes"][-1]["engine_absent"], absent)


if __name__ == "__main__":
    unittest.main()
