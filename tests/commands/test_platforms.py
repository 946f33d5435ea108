"""Frontends, GPU profiles, and what is documented on each. No GPU is used."""

import fcntl
import json
import pathlib
import subprocess
import unittest

from harness import NO_GPU, OLD_FRONTEND, ROOT, CommandTest, corpus, lines, setting

FORMS = ROOT / "tests/data/forms"


class PlatformTest(CommandTest):
    def replay(self, code, *arguments, **variables):
        result = self.tensorsift(
            code, "replay", "--json", "--host-only", *arguments, env=NO_GPU | variables
        )
        return lines(result)[0] if result.stdout else result.stderr

    def check(self, case, *flags):
        return lines(self.tensorsift(None, "check", "--json", case, *flags, env=NO_GPU))[0]

    def test_the_frontend_is_chosen_and_recorded(self):
        for flags, version in (([], "1.35.1"), (OLD_FRONTEND, "1.23.0")):
            line = self.replay(0, corpus("add_column"), *flags)
            self.assertEqual(line["environment"]["frontend"], version)
        self.assertIn("neither", self.replay(2, corpus("add_column"), "--frontend", "newest"))

    def test_the_build_of_a_frontend_waits_for_another_build(self):
        with open(ROOT / "build/.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            command = [ROOT / "scripts/frontend", "1.23.0"]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as build:
                first_line, early_exit = build.stderr.readline(), build.poll()
                fcntl.flock(lock, fcntl.LOCK_UN)
                rest = build.stderr.read()
        self.assertIn("waiting for another build", first_line)
        self.assertEqual((early_exit, build.returncode), (None, 0), rest)

    def test_what_the_frontend_lacks_is_unsupported(self):
        case = json.loads(corpus("sdpa_stats_one_query").read_text())
        case["ops"][0]["stats_log2"] = True
        path = self.write("case.json", case)
        self.assertEqual(self.replay(0, path)["verdict"], "planned")
        self.assertIn("this frontend has no", self.replay(0, path, *OLD_FRONTEND)["reason"])

    def test_each_profile_plans_and_says_where_its_figures_are_from(self):
        for name, sm in (("A100", 80), ("l40s", 89), ("H100", 90), ("B200", 100), ("sm120", 120)):
            line = self.replay(0, corpus("sdpa_sink"), "--gpu", name)
            self.assertEqual((line["verdict"], line["environment"]["sm"]), ("planned", sm))
            self.assertIn("published figures", line["environment"]["planned_for"])
        self.assertIn("not one of", self.replay(2, corpus("sdpa_sink"), "--gpu", "V100"))

    def test_blackwells_ops_get_a_plan_there_alone(self):
        for name in ("sdpa_mxfp8", "sdpa_mxfp8_backward", "sdpa_block_mask"):
            case = FORMS / f"valid/{name}.json"
            self.assertEqual(self.replay(0, case, "--gpu", "B200")["verdict"], "planned", name)
            self.assertEqual(self.replay(0, case)["verdict"], "unsupported", name)

    def test_documented_goes_by_gpu_and_release_and_names_its_source(self):
        fp8, padded = corpus("sdpa_fp8_128"), corpus("sdpa_backward_padded_stats")
        self.assertEqual(self.check(fp8)["documented"], "yes")
        self.assertEqual(self.check(fp8, "--gpu", "A100")["documented"], "no")
        self.assertEqual(self.check(padded)["documented"], "yes")
        older = self.check(padded, "--cudnn-version", "9.19")
        self.assertEqual(older["documented"], "no")
        self.assertIn("9.26", older["documented_rule"])
        self.assertIn("https://", older["documented_source"]["link"])

    def test_the_validator_takes_what_the_frontend_does_and_no_more(self):
        for folder in ("valid", "invalid"):
            for line in lines(self.tensorsift(None, "check", "--json", FORMS / folder, env=NO_GPU)):
                self.assertEqual(line["verdict"] == "invalid", folder == "invalid", line)

    def jit_folder(self):
        folder = self.folder / "jit"
        folder.mkdir()
        libraries = pathlib.Path(setting("CUDNN_LIBRARY")).parent
        for name in ("", "_graph", "_engines_runtime_compiled"):
            file = f"libcudnn{name}.so.9"
            (folder / file).write_bytes((libraries / file).read_bytes())
        return folder, libraries

    def test_an_issue_of_the_jit_only_configuration_applies_there_alone(self):
        folder, _ = self.jit_folder()
        case = corpus("conv_f32_nchw")
        self.assertEqual(
            self.replay(0, case, "--cudnn", folder)["environment"]["cudnn_config"], "jit"
        )
        self.assertIn(
            "jit-conv-channels-first", self.check(case, "--cudnn", folder)["known_issues"]
        )
        self.assertNotIn("jit-conv-channels-first", json.dumps(self.check(case)))

    def test_sub_libraries_of_two_folders_are_no_result(self):
        folder, libraries = self.jit_folder()
        foreign = str(libraries / "libcudnn_ops.so.9")
        failure = self.replay(3, corpus("add_column"), "--cudnn", folder, LD_PRELOAD=foreign)
        self.assertIn(str(libraries), str(failure))

    def test_nvrtc_gets_the_builtins_beside_it_and_is_no_result_without_them(self):
        builtins = "libnvrtc-builtins.so.13.99"
        version = "int nvrtcVersion(int* major, int* minor) { *major = 13; *minor = 99; return 0; }"
        source = self.write("nvrtc/version.c", version)
        nvrtc, link = source.with_name("libnvrtc.so"), ["clang-19", "-shared", "-fPIC", source]
        self.run_program(0, *link, "-o", nvrtc)
        case = corpus("add_column")
        self.assertIn(builtins, str(self.replay(3, case, LD_PRELOAD=str(nvrtc))))
        self.run_program(0, *link, "-o", source.with_name(builtins))
        self.assertEqual(self.replay(0, case, LD_PRELOAD=str(nvrtc))["verdict"], "planned")

    def test_a_frontend_that_would_drop_the_flag_gets_no_overridden_shapes(self):
        case = corpus("sdpa_overridden_batch")
        self.assertEqual(self.replay(0, case)["verdict"], "planned")
        line = self.replay(0, case, *OLD_FRONTEND)
        self.assertEqual(line["verdict"], "unsupported")
        self.assertIn("cuDNN 9.21", line["reason"])

    def test_damage_is_read_back_and_shared_names_survive_the_json(self):
        case = json.loads(corpus("matmul_relu").read_text())
        for use in (
            {"damage": "plan", "damage_seeds": [1, 4]},
            {"names": "shared", "transfer": "graph"},
            {"names": "empty", "transfer": "graph"},
        ):
            line = self.replay(0, self.write("case.json", case | {"use": use}))
            self.assertEqual(line["verdict"], "planned", use)
        self.assertEqual(self.replay(1, corpus("matmul_damaged_json"))["verdict"], "crash")
        # That frontend's JSON keys its tensors by name.
        shared = self.write("case.json", case | {"use": {"names": "shared", "transfer": "graph"}})
        self.assertNotEqual(self.replay(None, shared, *OLD_FRONTEND)["verdict"], "planned")


if __name__ == "__main__":
    unittest.main()
