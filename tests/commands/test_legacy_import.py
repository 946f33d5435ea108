"""Importing cuDNN's legacy calls from its log, and gating the cases that they give.

each_call.log has the calls that the cases of legacy_cases.py made on cuDNN 9.19, and pytorch.log
has calls of PyTorch 2.11.
"""

import json
import random
import re
import shutil
import unittest

from gates import FakeGateTest
from harness import lines
from legacy_cases import all_cases
from logs import CONVOLUTION, LEGACY_LOGS

EACH_CALL = (LEGACY_LOGS / "each_call.log").read_text()
PYTORCH = (LEGACY_LOGS / "pytorch.log").read_text()
PLANS = {
    "relu_rnn": "cudnnRNN.standard",
    "ctc": "cudnnCTCLoss.deterministic",
    "batch_norm": "cudnnBatchNormalizationEx.spatial",
    "batch_norm_backward": "cudnnBatchNormalizationEx.spatial",
    "batch_norm_relu": "cudnnBatchNormalizationEx.spatial-persistent",
    "batch_norm_add": "cudnnBatchNormalizationEx.spatial-persistent",
    "batch_norm_inference": "cudnnBatchNormalizationForwardInference.spatial",
    "affine_grid": "cudnnSpatialTfGridGeneratorForward",
    "affine_grid_backward": "cudnnSpatialTfGridGeneratorBackward",
    "grid_sample": "cudnnSpatialTfSamplerForward",
    "grid_sample_backward": "cudnnSpatialTfSamplerBackward",
    "softmax": "cudnnSoftmaxForward",
    "softmax_backward": "cudnnSoftmaxBackward",
    "activation": "cudnnActivation",
    "pooling": "cudnnPooling.max-deterministic",
    "fprop": "cudnnConvolutionForward.implicit-precomp-gemm",
    "dgrad": "cudnnConvolutionBackwardData.1",
    "wgrad": "cudnnConvolutionBackwardFilter.1",
    "transform": "cudnnTransformTensor",
    "add_bias": "cudnnAddTensor",
    "op_tensor": "cudnnOpTensor",
    "reduce": "cudnnReduceTensor",
    "tanh_rnn_inference": "cudnnRNN.standard",
}


def records(function, log=EACH_CALL):
    """The records of the functions whose names start with "cudnn" and this pattern."""
    found = re.split(r"(?m)^(?=I! CuDNN)", log)
    return [record for record in found if re.search(f"function cudnn{function}", record)]


def edited(record, **values):
    """The record with other values or addresses for the arguments that have these names."""
    for name, value in values.items():
        record, count = re.subn(rf"( {name}: [^;\n]*; \w+=)[^;]*", rf"\g<1>{value}", record)
        assert count > 0, name
    return record


def address(record, name):
    return re.search(rf" {name}: .*addr=(\w+)", record)[1]


def meaning(case):
    """What each output computes, as a formula that does not depend on the tensors' names."""
    tensors = {tensor["name"]: tensor for tensor in case["tensors"]}
    defaults = {"stride": [1, 1], "dilation": [1, 1], "padding": [0, 0]}
    defaults |= {"algorithm": "accurate", "mode": "channel"}

    def layout(name):
        tensor = tensors[name]
        if tensor.get("by_value"):
            return tensor["values"]
        return [tensor["type"], tensor["dim"], tensor["stride"], "overwrites" in tensor]

    def formula(name):
        op = next((op for op in case["ops"] if name in op["out"]), None)
        if op is None:
            return layout(name)
        settings = {
            key: layout(value) if key != "op" and str(value) in tensors else value
            for key, value in op.items()
            if key not in ("in", "out", "labels", "label_lengths") and defaults.get(key) != value
        }
        return [sorted(settings.items()), op["out"].index(name), [*map(formula, op["in"])]]

    return sorted(
        str((layout(name), formula(name))) for name in tensors if tensors[name].get("output")
    )


class LegacyLogTest(FakeGateTest):
    def take(self, *texts, code=0):
        """Imports a log. Returns its cases, each with its `calls`, and the record of the run."""
        shutil.rmtree(self.folder / "mine", ignore_errors=True)
        (self.folder / "mine").mkdir()
        self.tensorsift(code, "import", self.write("my.log", "".join(texts)), "--out", "mine")
        run = json.loads((self.folder / "mine/capture.json").read_text())["runs"][0]
        cases = [
            {**json.loads((self.folder / "mine" / name).read_text()), "calls": calls}
            for name, calls in run["cases"].items()
        ]
        return cases, run


class LegacyImportTest(LegacyLogTest):
    def counts(self, *texts):
        """The number of ops, executions and calls of each case, and the calls left out."""
        cases, run = self.take(*texts)
        found = sorted((len(case["ops"]), case["executions"], case["calls"]) for case in cases)
        return found, sum(entry["calls"] for entry in run["left_out"])

    def test_the_log_of_each_call_gives_back_the_case_that_made_it(self):
        cases, run = self.take(EACH_CALL)
        used = {str(meaning(case)): case["used"] for case in cases}
        for name, plan in PLANS.items():
            self.assertEqual(used.get(str(meaning(all_cases()[name]))), [plan], name)
        # The graph inside the convolution and the scaling inside the sampler are cuDNN's own.
        self.assertEqual({case.get("api") for case in cases}, {"legacy"})
        self.assertEqual(run["calls"], len(records("(?!Backend|Get|Scale)")))
        self.assertEqual((run["left_out"], run["cudnn"]), ([], "9.19.0"))
        self.assertEqual({case["used_on"] for case in cases}, {"9.19.0"})
        self.assertRegex(" ".join(run["assumed"]), "^the CTC loss has random labels[^;]*$")

    def test_pytorchs_passes_are_joined_across_threads_and_each_call_counts_once(self):
        cases, run = self.take(PYTORCH, PYTORCH)
        self.assertEqual((run["calls"], run["left_out"]), (16, []))
        self.assertEqual({case["executions"] for case in cases}, {2})
        rnns = {case["ops"][0].get("mode"): case for case in cases}
        self.assertEqual((rnns["gru"]["calls"], rnns["relu"]["calls"]), (6, 6))
        self.assertEqual(rnns["gru"]["used"], ["cudnnRNN.persist-static-small-h"])
        self.assertEqual(rnns["relu"]["ops"][0]["lengths"], [5, 3, 2])
        self.assertEqual(rnns["relu"]["tensors"][0]["dim"], [10, 1, 6])

    def test_a_backward_call_joins_only_its_own_forward_call(self):
        forward, data, weights = records("RNN")[:3]
        elsewhere = [edited(call, reserveSpace="0x100") for call in (forward, data, weights)]
        self.assertEqual(self.counts(forward), ([(1, 1, 1)], 0))
        self.assertEqual(self.counts(forward, data), ([(2, 1, 2)], 0))
        self.assertEqual(self.counts(forward, weights), ([(1, 1, 1)], 1))
        self.assertEqual(self.counts(forward, *elsewhere[1:]), ([(1, 1, 1)], 2))
        self.assertEqual(self.counts(forward, *elsewhere, data, weights), ([(2, 2, 6)], 0))
        self.assertEqual(self.counts(forward, data, weights, data, weights), ([(2, 2, 5)], 0))
        other_process = re.sub("Process=", "Process=1", data)
        self.assertEqual(self.counts(forward, other_process), ([(1, 1, 1)], 1))
        pooling, backward = records("Pooling")
        other_window = edited(backward, windowDimA="[1,2]")
        self.assertEqual(self.counts(pooling, other_window), ([(1, 1, 1)], 1))
        self.assertEqual(self.counts(pooling, edited(backward, alpha=0)), ([(1, 1, 1)], 1))

    def test_settings_choose_the_plan_and_the_attributes(self):
        [convolution], rnn = records("ConvolutionForward"), records("RNNForward")[0]
        [query, ctc], activation = records("(Get)?CTC"), records("ActivationForward")[0]
        beta = "I! CuDNN (v91900 56) function cudnnSetActivationDescriptorSwishBeta() called:\n"
        beta += "i!     swish_beta: type=double; val=2.5;\n"
        fft = {"algo": "CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING (5)", "mathType": "CUDNN_FMA_MATH"}
        for log, *expected in (
            (edited(convolution, **fft), '"cudnnConvolutionForward.fft-tiling_fma"'),
            (edited(convolution, mode="CUDNN_CONVOLUTION"), '"flip": true'),
            (edited(convolution, format="CUDNN_TENSOR_NHWC"), '"stride": [72, 1, 24, 8]'),
            (edited(query, isLabelDataOnDevice="false") + ctc, "deterministic_host-labels"),
            (edited(rnn, dropout=0.25, numLayers=2), '"dropout": 0.25', '"training": true'),
            (edited(rnn, layout="CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED"), "[6, 30, 1]"),
            (
                edited(rnn, cellMode="CUDNN_LSTM", projSize=4, dimA="[5,3,4]", inputSize=4),
                '"w_projection", "type": "f32", "dim": [1, 4, 8]',
            ),
            (edited(activation, mode="CUDNN_ACTIVATION_CLIPPED_RELU", coef=6), '"upper_clip": 6'),
            (beta + edited(activation, mode="CUDNN_ACTIVATION_SWISH"), '"beta": 2.5'),
            (edited(activation, srcData="0x104"), '"alignment": 4'),
            (edited(records("AddTensor")[0], alpha=3), '"values": [3', '["cudnnAddTensor"]'),
            (edited(records("OpTensor")[0], alpha2=-2, beta=1), '"values": [-2', '"old_c"'),
        ):
            [case], _ = self.take(log)
            for text in expected:
                self.assertIn(text, json.dumps(case))

    def test_equal_addresses_are_in_place_or_else_an_assumption(self):
        forward, backward = records("Activation")
        forward = edited(forward, srcData=address(forward, "destData"))
        [case], run = self.take(forward)
        self.assertEqual((case["tensors"][1]["overwrites"], run["assumed"]), ("x", []))
        [case], run = self.take(forward, edited(backward, dxData=address(backward, "dyData")))
        in_place = {tensor["name"]: tensor.get("overwrites") for tensor in case["tensors"]}
        self.assertEqual(in_place, {"x": None, "y": None, "dy": None, "dx": "dy"})
        [assumed] = run["assumed"]
        self.assertIn("'y' has a buffer of its own", assumed)

    def test_what_no_case_has_is_named_with_its_reason(self):
        for function, values, reason in (
            ("RNNForward", {"inputMode": "CUDNN_SKIP_INPUT"}, "skips the product"),
            ("RNNForward", {"clipMode": "CUDNN_RNN_CLIP_MINMAX"}, "clips the cells"),
            ("RNNForward", {"algo": "CUDNN_RNN_ALGO_NOVEL"}, "CUDNN_RNN_ALGO_NOVEL"),
            ("CTC", {"normMode": "CUDNN_LOSS_NORMALIZATION_NONE"}, "takes probabilities"),
            ("CTC", {"dimA": "[9,2000000000,5]"}, "no labels can be assumed"),
            ("BatchNormalizationB", {"savedMean": "NULL_PTR"}, "no saved statistics"),
            ("Reduce", {"indices": "CUDNN_REDUCE_TENSOR_FLATTENED_INDICES"}, "the indices"),
            ("Transform", {"alpha": "0.000000"}, "its alpha is 0"),
            ("Transform", {"dataType": "CUDNN_DATA_INT8x4"}, "no type"),
            ("SoftmaxForward", {"dimA": "[2,8,x]"}, "no list of integers"),
            ("ScaleTensor", {}, "cudnnScaleTensor: no case makes this call"),
        ):
            with self.subTest(reason):
                call = next(call for call in records(function) if "_ACTIVATION (" not in call)
                # Only a reduction's descriptor is edited, and not its buffer of the same name.
                call = edited(call.replace(" indices: location", " buffer: location"), **values)
                _, run = self.take(call, call, code=2)
                [entry] = run["left_out"]
                self.assertIn(reason, entry["reason"])
                self.assertEqual((entry["calls"], run["calls"]), (2, 2))

    def test_a_refused_call_does_not_count_and_one_with_a_warning_does(self):
        [call] = records("SoftmaxForward")
        heading, *_, thread = call.splitlines(keepends=True)
        refusal = f"E{heading[1:]}e!   Error: CUDNN_STATUS_NOT_SUPPORTED; Reason: x\ne{thread[1:]}"
        warning = f"W{heading[1:]}w! Warning: CUDNN_STATUS_NOT_SUPPORTED; Reason: x\nw{thread[1:]}"
        self.assertEqual(self.counts(call, call, refusal), ([(1, 1, 1)], 0))
        self.assertEqual(self.counts(call, call, warning), ([(1, 2, 2)], 0))

    def test_a_graph_of_the_programs_own_is_kept_beside_a_legacy_call(self):
        [call], [inner] = records("ConvolutionForward"), records("BackendFinalizeGraph")
        inner = re.sub("i!.*apiLog.*\n", lambda _: CONVOLUTION, inner)
        finalize = "I! CuDNN (v91900 56) function cudnnBackendFinalize() called:\n"
        finalize += inner.splitlines(keepends=True)[-1]
        self.assertEqual(len(self.take(call, inner)[0]), 1)
        self.assertEqual(len(self.take(call, finalize, inner)[0]), 2)
        self.assertEqual(len(self.take(call, inner.replace("Thread=", "Thread=1"))[0]), 2)

    def test_forward_calls_do_not_wait_without_limit(self):
        forward, backward = records("Activation")
        others = [edited(forward, destData=hex(256 * i)) for i in range(1, 25000)]
        latest = edited(backward, yData=hex(256 * 24999))
        found = self.counts(forward, *others, backward, latest)
        self.assertEqual(found, ([(1, 24999, 24999), (2, 1, 2)], 1))

    def test_a_damaged_log_never_crashes_and_loses_no_call(self):
        draw = random.Random(1)
        odd = ["0", "-1", "[]", "[0]", "[2147483647,2147483647,2147483647]", "nan", "", "9" * 20]
        odd += ["2147483647", "[-3,1,2,1]", "[1,1,1,1,1,1,1,1,1,1,1,1]", "NULL_PTR"]
        calls = records("(?!Backend|Get|Scale)")
        log = []
        for line in "".join(calls).splitlines(keepends=True) * 60:
            if re.search("(val|addr)=", line) and draw.random() < 0.02:
                changed = re.sub("(val|addr)=[^;]*", rf"\g<1>={draw.choice(odd)}", line)
                line = draw.choice([changed, changed, "", line[:-9] + "\n"])
            log.append(line)
        _, run = self.take(*log, calls[0][:300])
        self.assertEqual(run["calls"], 60 * len(calls) + 1)
        self.assertIn("a log is cut short", str(run["left_out"]))


class LegacyGateTest(LegacyLogTest):
    USED = ["--only", "mine", "--plans", "used", "--json"]
    PLAN = "cudnnRNN.standard"

    def report(self, code, fault="", *arguments, **settings):
        return lines(self.gate(code, fault, *self.USED, *arguments, **settings))[0]

    def test_every_imported_case_is_planned_by_cudnn_and_checked(self):
        _, run = self.take(EACH_CALL)
        self.tensorsift(0, "gate", *self.USED, "--host-only")
        coverage = self.report(0, version="9.19.0")["coverage"]
        self.assertEqual((coverage["calls"], coverage["checked_calls"]), (run["calls"],) * 2)

    def test_an_rnn_with_dropout_is_one_case_whose_three_calls_are_timed_once(self):
        calls = [edited(call, dropout=0.25, numLayers=2) for call in records("RNN")[:3]]
        self.assertEqual(len(self.take(calls[0])[0]), 1)
        [case], _ = self.take(*calls, *calls)
        self.assertEqual(case["ops"][0]["dropout"], 0.25)
        plans = f"other,{self.PLAN}"
        self.report(0, "", "--save", "old.json", plans=plans)
        # The program never runs the first plan, so it does not matter that it has become slow.
        limit = ["--baseline", "old.json", "--max-slowdown", "10%"]
        report = self.report(0, "", *limit, plans=plans, faulty="other", slow=50)
        self.assertEqual((report["coverage"]["checked_calls"], len(report["timed"])), (6, 1))
        self.assertEqual(report["total"]["executions"], 2)
        self.report(1, "", *limit, plans=plans, faulty=self.PLAN, slow=50)

    def test_a_call_whose_own_plan_does_not_run_is_not_checked(self):
        self.take(CONVOLUTION, *records("RNN")[:3])
        plans = f"other,{self.PLAN}"
        self.report(0, "", "--save", "old.json", plans=plans)
        report = self.report(3, plans=plans, unbuilt=self.PLAN)
        self.assertEqual(report["coverage"]["checked_calls"], 0)
        self.assertIn(self.PLAN, str(report["not_run"]))
        report = self.report(1, "", "--baseline", "old.json", plans=plans, unbuilt=self.PLAN)
        self.assertEqual(len(report["lost_support"]), 1)
        # A JIT-only cuDNN declines the whole case.
        self.assertEqual(self.report(3, "declines")["coverage"]["checked_calls"], 0)


if __name__ == "__main__":
    unittest.main()
