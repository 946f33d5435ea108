// Runs an RNN's forward and backward passes on a processor, layer by layer and
// step by step.

#ifndef TENSORSIFT_ORACLE_RNN_PASSES_H_
#define TENSORSIFT_ORACLE_RNN_PASSES_H_

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "engine/graph/layout.h"
#include "oracle/rnn_steps.h"

namespace tensorsift::oracle {

// Returns the arithmetic that a plan with these numerical notes is allowed.
RnnArithmetic RnnArithmeticOf(const Node& rnn, const Numerics& numerics);
// Returns the place of each row in x and y, or kIdleRow.
Dims RowPlacesOf(const RnnSizes& sizes);

template <typename Processor>
class RnnPasses {
 public:
  // Runs the forward pass of `rnn`, which is the processor's op or the forward
  // op of that.
  RnnPasses(Processor& on, const Node& rnn)
      : on_(on),
        rnn_(rnn),
        sizes_(rnn),
        math_(RnnArithmeticOf(rnn, on.numerics)),
        rows_(sizes_.steps * sizes_.batch),
        gate_width_(sizes_.gates * sizes_.hidden),
        places_(on.Upload(RowPlacesOf(sizes_))),
        pseudo_layers_(sizes_.pseudo_layers()) {
    for (const char* name : kRnnOperands)
      operands_[name] = Load(RnnOperand(rnn, name));
    layer_inputs_.push_back(LoadRows(*rnn.in[0]));
    for (int64_t layer = 0; layer < sizes_.layers; ++layer) {
      if (layer > 0) ApplyDropout(layer_inputs_.back());
      layer_inputs_.push_back(Zeros(rows_ * sizes_.InputsOf(1)));
      for (int64_t direction = 0; direction < sizes_.directions; ++direction)
        RunForward({layer, direction, layer * sizes_.directions + direction});
    }
  }

  void StoreForwardResults() {
    const auto* fill = rnn_.op->Find<double>("padding_fill");
    StoreRows(*rnn_.out[0], layer_inputs_.back(),
              fill == nullptr ? Bound::Absent() : Bound::Exactly(*fill));
    StoreFinal(rnn_.Result("hy"), &PseudoLayer::states, sizes_.outputs);
    StoreFinal(rnn_.Result("cy"), &PseudoLayer::cells, sizes_.hidden);
  }

  // Runs the backward pass, which must be the processor's op, and stores its
  // results.
  void RunBackward() {
    const Node& node = on_.node;
    // The gradient of a state starts as that of the final state, and ends as
    // that of the initial one.
    gradients_["hx"] = Load(node.Attached("dhy"));
    gradients_["cx"] = Load(node.Attached("dcy"));
    for (const std::string name : kRnnOperands) {
      if (gradients_[name] == nullptr &&
          (name.ends_with("x") || node.Has("d" + name)))
        gradients_[name] = Zeros(ElementCount(RnnOperandShape(sizes_, name)));
    }
    Array<Bound> of_outputs = LoadRows(*node.in[0]);
    for (int64_t layer = sizes_.layers - 1; layer >= 0; --layer) {
      const Array<Bound> of_inputs = Zeros(rows_ * sizes_.InputsOf(layer));
      for (int64_t direction = 0; direction < sizes_.directions; ++direction)
        RunBackward({layer, direction, layer * sizes_.directions + direction},
                    of_outputs.get(), of_inputs.get());
      of_outputs = of_inputs;
    }
    StoreRows(*node.out[0], of_outputs, Bound::Absent());
    for (const std::string name : kRnnOperands)
      on_.Store(node.Result("d" + name), gradients_[name].get());
  }

 private:
  // One direction of one layer, and its number among all pseudo-layers.
  struct Position {
    int64_t layer;
    int64_t direction;
    int64_t number;
  };

  // What a pseudo-layer's forward pass leaves for its backward pass.
  // RnnStepValues describes the arrays. `states` and `cells` have one step more
  // than the others: a step lies between the entries at its own index and the
  // next, in whichever direction it runs.
  struct PseudoLayer {
    Array<Bound> gates;
    Array<Bound> inner;
    Array<Bound> states;
    Array<Bound> cells;
  };

  Array<Bound> Zeros(int64_t count) {
    return on_.template Allocate<Bound>(count);
  }

  // Loads an operand, widened to cover a conversion to TF32 or f16.
  Array<Bound> Load(const Tensor* tensor) {
    Array<Bound> values = on_.Load(tensor);
    if (tensor != nullptr && tensor->type == DataType::kF32 &&
        on_.numerics.tensor_core)
      on_.Run(RnnKeepStep{math_, values.get()}, ElementCount(tensor->dim));
    return values;
  }

  Array<Bound> LoadRows(const Tensor& tensor) {
    const int64_t width = tensor.dim[2];
    Array<Bound> rows = Zeros(rows_ * width);
    on_.Run(RnnRowsStep{places_.get(), width, rows.get(), Load(&tensor).get(),
                        /*into_tensor=*/false},
            rows_ * width);
    return rows;
  }

  void StoreRows(const Tensor& tensor, const Array<Bound>& rows,
                 const Bound& padding) {
    const int64_t width = tensor.dim[2];
    const Array<Bound> all = Zeros(ElementCount(tensor.dim));
    on_.Run(FillStep{all.get(), padding}, ElementCount(tensor.dim));
    on_.Run(RnnRowsStep{places_.get(), width, rows.get(), all.get(),
                        /*into_tensor=*/true},
            rows_ * width);
    on_.Store(&tensor, all.get());
  }

  void StoreFinal(const Tensor* tensor, Array<Bound> PseudoLayer::* member,
                  int64_t width) {
    if (tensor == nullptr) return;
    const int64_t count = sizes_.batch * width;
    const Array<Bound> all = Zeros(sizes_.pseudo_layers() * count);
    for (int64_t i = 0; i < sizes_.pseudo_layers(); ++i) {
      const int64_t entry = i % sizes_.directions == 0 ? sizes_.steps : 0;
      Copy((pseudo_layers_[i].*member).get() + entry * count,
           all.get() + i * count, count);
    }
    on_.Store(tensor, all.get());
  }

  void Copy(const Bound* from, Bound* to, int64_t count) {
    if (from != nullptr) on_.Run(RnnCopyStep{from, to, count, count}, count);
  }

  void ApplyDropout(const Array<Bound>& values) {
    if (const auto* rate = rnn_.op->Find<double>("dropout"))
      on_.Run(RnnDropoutStep{math_, values.get(), *rate},
              rows_ * sizes_.InputsOf(1));
  }

  // Returns a pseudo-layer's part of the operand or gradient with this name, or
  // null if there is none. The name "w_input" also finds the deeper layers'.
  Bound* PartOf(const std::map<std::string, Array<Bound>>& arrays,
                std::string name, const Position& at) const {
    int64_t index = at.number;
    if (name == "w_input" && at.layer > 0) {
      name = "w_deeper";
      index -= sizes_.directions;
    }
    Bound* all = arrays.at(name).get();
    const Dims shape = RnnOperandShape(sizes_, name);
    return all == nullptr ? nullptr : all + index * shape[1] * shape[2];
  }

  // Does nothing if `result` is null.
  void Multiply(const MatrixView& a, const MatrixView& b,
                std::array<int64_t, 3> rows_columns_terms, Bound* result) {
    if (result == nullptr) return;
    Accumulator accumulator(rnn_.op->compute);
    accumulator.RuleOutExactness();
    const auto [rows, columns, terms] = rows_columns_terms;
    on_.Multiply({a, b, rows, columns, terms, accumulator, result});
  }

  // Returns the entry of `states` or `cells` that a step starts from, or with
  // `after` the one that it ends in.
  Bound* EntryOf(const Array<Bound>& array, int64_t width, const Position& at,
                 int64_t step, bool after = false) const {
    const int64_t entry = step + (after == (at.direction == 0) ? 1 : 0);
    return array == nullptr ? nullptr
                            : array.get() + entry * sizes_.batch * width;
  }

  RnnStepValues ValuesAt(const Position& at, int64_t step) const {
    const PseudoLayer& saved = pseudo_layers_[at.number];
    const int64_t row = step * sizes_.batch;
    return {math_,
            sizes_.cell,
            sizes_.hidden,
            sizes_.gates,
            places_.get() + row,
            saved.gates.get() + row * gate_width_,
            saved.inner.get() + row * sizes_.hidden,
            EntryOf(saved.states, sizes_.outputs, at, step),
            EntryOf(saved.cells, sizes_.hidden, at, step),
            EntryOf(saved.cells, sizes_.hidden, at, step, /*after=*/true)};
  }

  // Returns the step that a pseudo-layer's forward pass takes in this turn.
  int64_t StepIn(int64_t turn, const Position& at) const {
    return at.direction == 0 ? turn : sizes_.steps - 1 - turn;
  }

  void RunForward(const Position& at) {
    const int64_t batch = sizes_.batch;
    const int64_t hidden = sizes_.hidden;
    const int64_t outputs = sizes_.outputs;
    const int64_t inputs = sizes_.InputsOf(at.layer);
    PseudoLayer& saved = pseudo_layers_[at.number];
    saved = {Zeros(rows_ * gate_width_), Zeros(rows_ * hidden),
             Zeros((rows_ + batch) * outputs),
             sizes_.cell == RnnCell::kLstm ? Zeros((rows_ + batch) * hidden)
                                           : nullptr};
    Copy(PartOf(operands_, "hx", at),
         EntryOf(saved.states, outputs, at, StepIn(0, at)), batch * outputs);
    Copy(PartOf(operands_, "cx", at),
         EntryOf(saved.cells, hidden, at, StepIn(0, at)), batch * hidden);
    Multiply({layer_inputs_[at.layer].get(), inputs},
             {PartOf(operands_, "w_input", at), 1, inputs},
             {rows_, gate_width_, inputs}, saved.gates.get());

    const Bound* projection = PartOf(operands_, "w_projection", at);
    const Array<Bound> recurrent = Zeros(batch * gate_width_);
    const Array<Bound> fresh = Zeros(batch * outputs);
    for (int64_t turn = 0; turn < sizes_.steps; ++turn) {
      const int64_t step = StepIn(turn, at);
      const RnnStepValues values = ValuesAt(at, step);
      Multiply({values.state, outputs},
               {PartOf(operands_, "w_hidden", at), 1, outputs},
               {batch, gate_width_, outputs}, recurrent.get());
      on_.Run(RnnCellStep{values, recurrent.get(),
                          PartOf(operands_, "input_bias", at),
                          PartOf(operands_, "hidden_bias", at),
                          projection == nullptr ? fresh.get() : values.inner},
              batch * hidden);
      if (projection != nullptr) {
        on_.Run(RnnKeepStep{math_, values.inner}, batch * hidden);
        Multiply({values.inner, hidden}, {projection, 1, hidden},
                 {batch, outputs, hidden}, fresh.get());
      }
      on_.Run(
          RnnStateStep{math_, values.places, outputs, fresh.get(), values.state,
                       EntryOf(saved.states, outputs, at, step, true)},
          batch * outputs);
    }
    on_.Run(RnnCopyStep{EntryOf(saved.states, outputs, at, 0, true),
                        layer_inputs_.back().get() + at.direction * outputs,
                        outputs, sizes_.InputsOf(1), places_.get()},
            rows_ * outputs);
    if (on_.node.forward == nullptr) saved.gates = saved.inner = nullptr;
  }

  // The gradients of a pseudo-layer's values at every step.
  struct StepGradients {
    Array<Bound> of_outputs;
    Array<Bound> of_input_products;
    Array<Bound> of_state_products;
  };

  StepGradients RunStepsBackward(const Position& at, const Bound* of_outputs) {
    const int64_t batch = sizes_.batch;
    const int64_t hidden = sizes_.hidden;
    const int64_t outputs = sizes_.outputs;
    const bool is_gru = sizes_.cell == RnnCell::kGru;
    StepGradients all = {Zeros(rows_ * outputs), Zeros(rows_ * gate_width_)};
    all.of_state_products =
        is_gru ? Zeros(rows_ * gate_width_) : all.of_input_products;
    const Bound* projection = PartOf(operands_, "w_projection", at);
    Bound* of_state = PartOf(gradients_, "hx", at);
    // Only an LSTM has a gradient of its cells, so a GRU can borrow the array.
    Bound* direct = PartOf(gradients_, "cx", at);
    const Array<Bound> product = Zeros(batch * hidden);
    for (int64_t turn = sizes_.steps - 1; turn >= 0; --turn) {
      const int64_t row = StepIn(turn, at) * batch;
      const RnnStepValues values = ValuesAt(at, StepIn(turn, at));
      Bound* total = all.of_outputs.get() + row * outputs;
      on_.Run(
          RnnStateStep{
              math_, values.places, outputs, of_state, nullptr, total,
              of_outputs + row * sizes_.InputsOf(1) + at.direction * outputs,
              sizes_.InputsOf(1)},
          batch * outputs);
      if (projection != nullptr) {
        Multiply({total, outputs}, {projection, hidden},
                 {batch, hidden, outputs}, product.get());
        on_.Run(RnnKeepStep{math_, product.get()}, batch * hidden);
      }
      Bound* of_gates = all.of_state_products.get() + row * gate_width_;
      on_.Run(
          RnnCellGradientStep{
              values, projection == nullptr ? total : product.get(), direct,
              all.of_input_products.get() + row * gate_width_, of_gates},
          batch * hidden);
      Multiply({of_gates, gate_width_},
               {PartOf(operands_, "w_hidden", at), outputs},
               {batch, outputs, gate_width_}, product.get());
      on_.Run(
          RnnStateStep{math_, values.places, outputs, product.get(), of_state,
                       of_state, is_gru ? direct : nullptr, outputs},
          batch * outputs);
    }
    return all;
  }

  // Adds the gradient of the pseudo-layer's inputs to `of_inputs`, and computes
  // the gradients of its weights.
  void RunBackward(const Position& at, const Bound* of_outputs,
                   Bound* of_inputs) {
    const StepGradients all = RunStepsBackward(at, of_outputs);
    const int64_t inputs = sizes_.InputsOf(at.layer);
    const int64_t outputs = sizes_.outputs;
    const MatrixView input_side = {all.of_input_products.get(), gate_width_};
    const MatrixView state_side = {all.of_state_products.get(), gate_width_};
    const Array<Bound> own = Zeros(rows_ * inputs);
    Multiply(input_side, {PartOf(operands_, "w_input", at), inputs},
             {rows_, inputs, gate_width_}, own.get());
    // Each direction of a layer has a mask of its own for its inputs.
    if (at.layer > 0) ApplyDropout(own);
    on_.Run(RnnKeepStep{math_, of_inputs, own.get()}, rows_ * inputs);

    const PseudoLayer& saved = pseudo_layers_[at.number];
    const Array<Bound> one = Zeros(1);
    on_.Run(FillStep{one.get(), Bound::Exactly(1)}, 1);
    const auto sum_over_rows = [&](const char* name, const MatrixView& gradient,
                                   int64_t height, const MatrixView& factor,
                                   int64_t width) {
      Multiply(gradient.Transposed(), factor, {height, width, rows_},
               PartOf(gradients_, name, at));
    };
    sum_over_rows("w_input", input_side, gate_width_,
                  {layer_inputs_[at.layer].get(), inputs}, inputs);
    sum_over_rows("w_hidden", state_side, gate_width_,
                  {EntryOf(saved.states, outputs, at, 0), outputs}, outputs);
    sum_over_rows("input_bias", input_side, gate_width_, {one.get(), 0, 0}, 1);
    sum_over_rows("hidden_bias", state_side, gate_width_, {one.get(), 0, 0}, 1);
    sum_over_rows("w_projection", {all.of_outputs.get(), outputs}, outputs,
                  {saved.inner.get(), sizes_.hidden}, sizes_.hidden);
  }

  Processor& on_;
  const Node& rnn_;
  const RnnSizes sizes_;
  const RnnArithmetic math_;
  const int64_t rows_;
  const int64_t gate_width_;  // The number of gates in a row.
  const Array<int64_t> places_;
  // The weights and initial states, and their gradients, by the names of
  // kRnnOperands. Those that the op lacks are null.
  std::map<std::string, Array<Bound>> operands_;
  std::map<std::string, Array<Bound>> gradients_;
  // The rows that each layer reads, and last those of the result.
  std::vector<Array<Bound>> layer_inputs_;
  std::vector<PseudoLayer> pseudo_layers_;
};

template <typename Processor>
void EvaluateRnn(Processor& on) {
  if (on.node.forward == nullptr) {
    RnnPasses(on, on.node).StoreForwardResults();
  } else {
    RnnPasses(on, *on.node.forward).RunBackward();
  }
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_RNN_PASSES_H_
