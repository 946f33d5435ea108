"""The installed pytest plugin, without a GPU."""

import json
import shutil

import pytest

GAPS = {
    "id": "gaps",
    "title": "Gaps",
    "when": [{"all": ["output has gaps"]}],
    "engines": ["eng1"],
}


@pytest.fixture
def cases(pytester, corpus):
    folder = pytester.mkdir("cases")
    for name in ("add_column", "conv_padded_output", "sdpa_pages_16"):
        shutil.copy(corpus / f"{name}.json", folder)
    return folder


def test_cases_pass_fail_and_fail_as_expected(pytester, cases, fake_worker, monkeypatch):
    monkeypatch.setenv("FAKE_FAULT", "ignores_gaps")
    (cases / "sdpa_pages_16.json").write_text("{")
    flags = f"--tensorsift-flags=--worker {fake_worker}"
    result = pytester.runpytest_subprocess("cases", flags)
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["*signature: wrong kernel*", "*sdpa_pages_16.json: *"])
    (cases / "known_issues.json").write_text(json.dumps({"format": 1, "issues": [GAPS]}))
    known = f"{flags} --known-issues cases/known_issues.json"
    pytester.runpytest_subprocess("cases", known).assert_outcomes(passed=1, xfailed=1, failed=1)


def test_many_cases_share_their_workers(pytester, corpus, fake_worker):
    folder = pytester.mkdir("many")
    for number in range(50):
        shutil.copy(corpus / "add_column.json", folder / f"{number:02}.json")
    worker = pytester.makefile("", worker=f"#!/bin/sh\necho >> starts\nexec {fake_worker}")
    worker.chmod(0o755)
    flags = f"--tensorsift-flags=--jobs 2 --worker {worker}"
    pytester.runpytest_subprocess("many", flags, "-k", "not 07").assert_outcomes(passed=49)
    assert len((pytester.path / "starts").read_text()) == 4


def test_a_case_that_was_not_executed_is_skipped_with_its_reason(pytester, cases):
    result = pytester.runpytest_subprocess("cases", "-rs")
    result.assert_outcomes(skipped=3)
    result.stdout.fnmatch_lines(["SKIPPED*planned: *"])
    assert result.ret == 3
    assert pytester.runpytest_subprocess("cases", "--tensorsift-flags=--host-only").ret == 0


def test_cases_are_collected_beside_testpaths_and_python(pytester, cases, fake_worker):
    flags = f"--tensorsift-flags=--worker {fake_worker}"
    (cases / "sdpa_pages_16.json").unlink()
    (cases / "add_column.json").rename(cases / "add_column.JSON")
    (cases / "make.py").touch()
    pytester.mkdir("tests").joinpath("test_a.py").write_text("def test_a(): assert True")
    pytester.runpytest_subprocess("tests", "cases", flags).assert_outcomes(passed=3)
    pytester.makeini("[pytest]\ntestpaths = tests\ntensorsift_cases = cases")
    pytester.runpytest_subprocess(flags).assert_outcomes(passed=3)
    pytester.runpytest_subprocess("tests", flags).assert_outcomes(passed=1)
    pytester.makeini("[pytest]\ntensorsift_cases = caes")
    result = pytester.runpytest_subprocess(flags)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*caes, which does not exist"])


def test_the_json_of_an_unrelated_suite_is_left_alone(pytester):
    pytester.mkdir("data").joinpath("config.json").write_text('{"tensors": 3}')
    pytester.mkdir("tests").joinpath("test_a.py").write_text("def test_a(): assert True")
    pytester.runpytest_subprocess("tests", "data").assert_outcomes(passed=1)


@pytest.mark.parametrize("mishap", ["", "torn", "dangling", "FAULT=nan", "FAULT=crash", "GPU="])
def test_any_one_loss_or_fault_makes_the_exit_code_other_than_0(
    pytester, cases, fake_worker, monkeypatch, mishap
):
    case = cases / "add_column.json"
    if mishap == "torn":
        case.write_text(case.read_text()[:20])
    elif mishap == "dangling":
        case.unlink()
        case.symlink_to("gone.json")
    elif mishap:
        monkeypatch.setenv(*f"FAKE_{mishap}".split("="))
    result = pytester.runpytest_subprocess("cases", f"--tensorsift-flags=--worker {fake_worker}")
    assert (result.ret == 0) == (not mishap)


def test_json_beside_python_tests_is_left_alone_unless_configured(pytester, cases):
    pytester.makepyfile("def test_nothing(): assert True")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    pytester.makeini("[pytest]\ntensorsift_cases = cases")
    pytester.runpytest_subprocess().assert_outcomes(passed=1, skipped=3)


@pytest.mark.parametrize(("expected", "exit_code"), [("planned", 0), ("pass", 1)])
def test_a_suite_is_captured_and_keeps_its_exit_code(pytester, corpus, expected, exit_code):
    pytester.makepyfile(
        f"""
        import tensorsift
        def test_model():
            (result,) = tensorsift.replay({str(corpus / "conv_dilated.json")!r})
            assert result.verdict == {expected!r}
        """
    )
    assert pytester.runpytest_subprocess("--tensorsift-capture=mine").ret == exit_code
    assert list(pytester.path.glob("mine/conv_fprop_*.json"))


def test_a_suite_is_gated_on_both_releases(pytester, fake_worker, release):
    pytester.makepyfile(
        """
        from stand_in_program import Plan, convolution
        def test_model():
            Plan(convolution(), engine=1).run()
        """
    )
    for fault, exit_code, colour in (("", 0, "green"), ("nan", 1, "red")):
        libraries = f"--baseline {release('9.2.0')} --cudnn {release('9.3.0', fault)}"
        result = pytester.runpytest_subprocess(
            f"--tensorsift-gate={libraries} --worker {fake_worker}"
        )
        assert result.ret == exit_code
        result.stdout.fnmatch_lines([f"The gate is {colour}: 1 case*"])
