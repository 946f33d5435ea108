"""The installed package, without a GPU."""

import math
import sys

import pytest
import tensorsift


def addition(rows=2):
    case = tensorsift.Case()
    a = case.tensor("a", "f32", [1, 2, 2], values=[1, 2, math.inf, 4])
    b = case.tensor("b", "f32", [1, rows, 1])
    case.op("add", [a, b], [case.tensor("y", "f32", [1, 2, 2], output=True)])
    return case


def test_a_built_case_is_checked_and_survives_its_file(tmp_path):
    valid, invalid = tensorsift.check(addition(), addition(rows=3))
    assert (valid.verdict, invalid.verdict) == ("valid", "invalid")
    addition().save(tmp_path / "-sum.json")
    loaded = tensorsift.Case.load(tmp_path / "-sum.json")
    assert loaded.tensors[0].values == [1, 2, math.inf, 4]
    assert loaded.ops[0].inputs == ["a", "b"]


def test_a_stored_case_loses_nothing(corpus, tmp_path):
    for name in ("sdpa_backward_sink_ragged", "conv_dilated", "instancenorm_backward_captured"):
        case = tensorsift.Case.load(corpus / f"{name}.json")
        text = (corpus / f"{name}.json").read_text()
        (tmp_path / "wide.json").write_text("// As Windows saves it.\n" + text, encoding="utf-16")
        case.save(tmp_path / "saved.json")
        for copy in ("wide.json", "saved.json"):
            assert tensorsift.Case.load(tmp_path / copy) == case


def test_check_names_known_issues(corpus):
    (result,) = tensorsift.check(corpus / "sdpa_negative_scale.json", cudnn_version="9.19")
    assert "attention-scale" in [issue.id for issue in result.issues]


def test_replay_tells_passed_from_planned_and_wrong(fake_worker, monkeypatch):
    (planned,) = tensorsift.replay(addition())
    assert (planned.verdict, planned.passed, planned.is_finding) == ("planned", False, False)
    assert tensorsift.replay(addition(), flags=["--worker", fake_worker])[0].passed
    monkeypatch.setenv("FAKE_FAULT", "wrong_element")
    (wrong,) = tensorsift.replay(addition(), flags=["--worker", fake_worker])
    assert wrong.is_finding
    assert [plan.name for plan in wrong.plans if plan.verdict == "mismatch"] == ["eng1_k1=1"]


def test_a_gate_is_green_and_then_red(corpus, fake_worker, monkeypatch, tmp_path):
    case, saved, flags = corpus / "add_column.json", tmp_path / "g.json", ["--worker", fake_worker]
    assert tensorsift.gate(case, only=True, flags=[*flags, "--save", saved]).green
    monkeypatch.setenv("FAKE_FAULT", "nan")
    red = tensorsift.gate(case, only=True, baseline=saved, flags=flags)
    assert (red.green, red.executed, red.new[0].verdict) == (False, 1, "mismatch")


def test_capture_returns_the_graphs_of_a_program(corpus, tmp_path):
    command = [sys.executable, "-m", "tensorsift", "replay", "--host-only"]
    command.append(corpus / "conv_dilated.json")
    result = tensorsift.capture(command, tmp_path / "mine")
    assert {tensorsift.Case.load(made.case).ops[0].name for made in result.cases} == {"conv_fprop"}


def test_errors_name_their_cause(tmp_path):
    with pytest.raises(tensorsift.BadInputError, match="absent.json"):
        tensorsift.replay(tmp_path / "absent.json")
    case = addition()
    case.tensors[0].type = "f17"
    with pytest.raises(tensorsift.BadInputError, match="f17"):
        tensorsift.check(case)
    with pytest.raises(tensorsift.MachineError, match="GPU"):
        tensorsift.replay(addition(), require_gpu=True)
    with pytest.raises(tensorsift.MachineError, match="GPU"):
        tensorsift.gate(addition(), only=True)


def test_a_case_that_was_not_checked_is_a_result_that_says_why(corpus):
    (result,) = tensorsift.replay(corpus / "add_column.json")
    assert "no GPU" in result.not_checked
    (result,) = tensorsift.replay(corpus / "add_column.json", host_only=True)
    assert (result.verdict, result.not_checked) == ("planned", "")


def test_a_dtype_of_pytorch_or_numpy_names_a_type():
    class TorchDtype:
        def __str__(self):
            return "torch.bfloat16"

    case = tensorsift.Case()
    x = case.tensor("x", TorchDtype(), [1, 2, 8])
    y = case.tensor("y", type("float32", (), {}), [1, 2, 8], output=True)
    case.op("neg", [x], [y])
    (result,) = tensorsift.check(case)
    assert {"bf16", "f32"} <= set(result.json["traits"])


def test_a_red_gate_has_a_reason(corpus, fake_worker, monkeypatch):
    monkeypatch.setenv("FAKE_FAULT", "nan")
    result = tensorsift.gate(corpus / "add_column.json", only=True, flags=["--worker", fake_worker])
    assert not result.green
    assert "new failure" in result.reason.lower()


def test_a_program_is_gated(fake_worker, release, tmp_path):
    def gate(code):
        return tensorsift.gate(
            command=[sys.executable, "-c", f"from stand_in_program import *; {code}"],
            baseline=release("9.2.0"),
            cudnn=release("9.3.0", fault="nan"),
            out=tmp_path / "out",
            flags=["--worker", fake_worker],
        )

    red = gate("Plan(convolution(), engine=1).run(times=3)")
    assert (red.green, red.new[0].description) == (False, "conv_fprop f32 1x4x8x8 4x4x3x3")
    assert red.program["baseline"].kernel_seconds == pytest.approx(3 * 100e-6)
    with pytest.raises(tensorsift.MachineError, match="ZeroDivisionError"):
        gate("1 / 0")


def test_a_nan_is_kept_and_blamed(fake_worker, release, tmp_path):
    code = "Plan(convolution()).run(convolution_buffers(y=float('nan')))"
    command = [sys.executable, "-c", f"from stand_in_program import *; {code}"]
    kept = tensorsift.capture(command, tmp_path / "mine", values="nan").cases[-1]
    (result,) = tensorsift.replay(kept.case, flags=["--worker", fake_worker])
    assert (kept.non_finite, result.non_finite["blame"]) == ("y", "cudnn")
