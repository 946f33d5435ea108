// The elementwise steps of an RNN's two passes, with their error bounds. This
// header is also compiled for the GPU.
//
// A row is one step of one sequence, and the rows of a step are adjacent. A row
// past the end of its sequence is idle: it passes the state on unchanged, and
// all its other values are 0.

#ifndef TENSORSIFT_ORACLE_RNN_STEPS_H_
#define TENSORSIFT_ORACLE_RNN_STEPS_H_

#include "engine/ops/rnn.h"
#include "oracle/processor.h"

namespace tensorsift::oracle {

// The place of an idle row in a tensor.
inline constexpr int64_t kIdleRow = -1;

// The arithmetic that a plan is allowed. It computes in the op's compute type,
// and may round any named value to the type that it stores or multiplies.
struct RnnArithmetic {
  // Adds the error of that rounding.
  Interval Keep(const Interval& a) const {
    return {a.value,
            a.size() <= highest ? a.radius + relative * a.size() + absolute
                                : HUGE_VAL,
            read.unit};
  }
  // Returns the sum of values that may be stored before and after adding them.
  Interval Sum(const Interval& a, const Interval& b) const {
    return Keep(Keep(a) + Keep(b));
  }
  // A kernel may compute both activations from an approximate tanh.
  Interval Sigmoid(const Interval& a) const {
    Interval y = Logistic(a, 2 * read.unit);
    y.radius += tanh_error * std::abs(y.value - 0.5);
    return Keep(y);
  }
  Interval Tanh(const Interval& a) const {
    const Interval half =
        Logistic({2 * a.value, 2 * a.radius, a.unit}, 2 * read.unit);
    Interval y = {std::tanh(a.value), 2 * half.radius, read.unit};
    y.radius += tanh_error * y.size();
    return Keep(y);
  }
  // These return the activation's slope, given its result y. The sigmoid's is
  // y * (1 - y), written so that the error of y counts only once.
  static Interval SigmoidSlope(const Interval& y) {
    const Interval centred = y - Interval{0.5};
    return Interval{0.25} - centred * centred;
  }
  static Interval TanhSlope(const Interval& y) { return Interval{1} - y * y; }

  IntervalReader read;
  // The errors of rounding to the stored type, and its largest value.
  double relative;
  double absolute;
  double highest;
  double tanh_error;  // Relative.
};

// Sets each element to its sum with that of `more`, if that is not null, and
// then widens it to cover the rounding of a stored value.
struct RnnKeepStep {
  RnnArithmetic math;
  Bound* values;
  const Bound* more = nullptr;

  void operator()(int64_t i) const {
    const Interval value = math.read(values[i]);
    values[i] = (more == nullptr ? math.Keep(value)
                                 : math.Sum(value, math.read(more[i])))
                    .bound();
  }
};

// Widens each element to cover being dropped, and being scaled up instead.
// cuDNN takes the rate as an f32 whatever the RNN's type, so the factor is only
// as precise as two steps in f32.
struct RnnDropoutStep {
  RnnArithmetic math;
  Bound* values;
  double rate;

  void operator()(int64_t i) const {
    const double factor = 1 / (1 - double{static_cast<float>(rate)});
    const Interval scaled =
        math.read(values[i]) * Interval{factor, 0x1p-23 * factor};
    values[i] = OrZero(math.Keep(scaled)).bound();
  }
};

// Copies `width` values of each row between the array `rows`, which has all the
// rows, and a tensor, which has a row at the place that `places` gives.
struct RnnRowsStep {
  const int64_t* places;
  int64_t width;
  Bound* rows;
  Bound* tensor;
  bool into_tensor;

  void operator()(int64_t i) const {
    const int64_t place = places[i / width];
    if (place == kIdleRow) return;
    Bound& element = tensor[place * width + i % width];
    (into_tensor ? element : rows[i]) = into_tensor ? rows[i] : element;
  }
};

// Sets every element to one bound.
struct FillStep {
  Bound* values;
  Bound bound;

  void operator()(int64_t i) const { values[i] = bound; }
};

// Copies rows of `width` values into rows that start `to_stride` apart. With
// `places`, it skips the idle rows.
struct RnnCopyStep {
  const Bound* from;
  Bound* to;
  int64_t width;
  int64_t to_stride;
  const int64_t* places = nullptr;

  void operator()(int64_t i) const {
    const int64_t row = i / width;
    if (places == nullptr || places[row] != kIdleRow)
      to[row * to_stride + i % width] = from[i];
  }
};

// The values of one pseudo-layer at one step. Each pointer is to the step's
// first row.
struct RnnStepValues {
  RnnArithmetic math;
  RnnCell cell;
  int64_t hidden;
  int64_t gate_count;
  const int64_t* places;
  // The product of the inputs with their weights. The forward pass replaces it
  // with the gates after their activations, or for a ReLU before it.
  Bound* gates;
  // In a GRU, the state's part of the new gate. In any other cell, the output
  // before any projection.
  Bound* inner;
  const Bound* state;
  const Bound* cells;  // Null unless the cell is an LSTM's, as is the next.
  Bound* next_cells;

  // Returns the index of a gate of the cell with the index `item`.
  int64_t GateAt(int64_t item, int64_t gate) const {
    return (item / hidden * gate_count + gate) * hidden + item % hidden;
  }
  bool IsIdle(int64_t item) const { return places[item / hidden] == kIdleRow; }
};

// Computes one cell from the products of its inputs and of its state.
struct RnnCellStep : RnnStepValues {
  const Bound* recurrent;  // The product of the state with its weights.
  const Bound* input_bias;
  const Bound* hidden_bias;
  Bound* output;

  [[gnu::noinline]] Interval Biased(const Bound* products, const Bound* bias,
                                    int64_t item, int64_t gate) const {
    const Interval product = math.Keep(math.read(products[GateAt(item, gate)]));
    if (bias == nullptr) return product;
    // The product may be stored with its bias or without it.
    return product + math.Keep(math.read(bias[gate * hidden + item % hidden]));
  }
  [[gnu::noinline]] Interval GateInput(int64_t item, int64_t gate) const {
    return math.Keep(Biased(gates, input_bias, item, gate) +
                     Biased(recurrent, hidden_bias, item, gate));
  }
  Interval Save(int64_t item, int64_t gate, const Interval& value) const {
    gates[GateAt(item, gate)] = value.bound();
    return value;
  }
  [[gnu::noinline]] Interval SigmoidGate(int64_t item, int64_t gate) const {
    return Save(item, gate, math.Sigmoid(GateInput(item, gate)));
  }

  Interval Lstm(int64_t item) const {
    const Interval input = SigmoidGate(item, 0);
    const Interval forget = SigmoidGate(item, 1);
    const Interval fresh = Save(item, 2, math.Tanh(GateInput(item, 2)));
    const Interval next =
        math.Keep(forget * math.read(cells[item]) + input * fresh);
    next_cells[item] = next.bound();
    return SigmoidGate(item, 3) * math.Tanh(next);
  }

  Interval Gru(int64_t item) const {
    const Interval reset = SigmoidGate(item, 0);
    const Interval update = SigmoidGate(item, 1);
    const Interval of_state = Biased(recurrent, hidden_bias, item, 2);
    inner[item] = of_state.bound();
    const Interval fresh =
        Save(item, 2,
             math.Tanh(math.Keep(Biased(gates, input_bias, item, 2) +
                                 reset * of_state)));
    // The update gate weighs both values, so its error counts only for their
    // difference.
    const Interval weight = {update.value, 0, update.unit};
    const Interval before = math.read(state[item]);
    Interval next = (Interval{1} - weight) * fresh + weight * before;
    next.radius += update.radius * (before - fresh).size();
    return next;
  }

  Interval Plain(int64_t item) const {
    const Interval input = GateInput(item, 0);
    if (cell == RnnCell::kTanh) return Save(item, 0, math.Tanh(input));
    Save(item, 0, input);
    if (input.value < -input.radius) return {};
    return {input.value < 0 ? 0 : input.value, input.radius, input.unit};
  }

  void operator()(int64_t item) const {
    if (IsIdle(item)) {
      if (cell == RnnCell::kLstm) next_cells[item] = cells[item];
    } else if (cell == RnnCell::kLstm) {
      output[item] = Lstm(item).bound();
    } else {
      output[item] = (cell == RnnCell::kGru ? Gru(item) : Plain(item)).bound();
    }
  }
};

// Sets each value of a state, or of its gradient, to the stored sum of `fresh`
// and any `more`. An idle row takes the value of `idle` instead.
struct RnnStateStep {
  RnnArithmetic math;
  const int64_t* places;
  int64_t width;
  const Bound* fresh;
  const Bound* idle;  // Null stands for zeros.
  Bound* result;
  const Bound* more = nullptr;
  int64_t more_stride = 0;

  void operator()(int64_t i) const {
    const int64_t row = i / width;
    if (places[row] == kIdleRow) {
      result[i] = idle == nullptr ? Bound() : idle[i];
      return;
    }
    Interval sum = math.read(fresh[i]);
    if (more != nullptr)
      sum = sum + math.read(more[row * more_stride + i % width]);
    result[i] = math.Keep(sum).bound();
  }
};

// Computes the gradients of one cell's gates, before their activations.
struct RnnCellGradientStep : RnnStepValues {
  const Bound* output_gradient;  // Before any projection.
  // The part of the gradient that reaches the step before without passing any
  // weights: that of an LSTM's cells, which is updated, or of a GRU's state.
  Bound* direct;
  // The gradients of the products of the inputs and of the state. They are one
  // array, except in a GRU.
  Bound* of_inputs;
  Bound* of_state;

  Interval Gate(int64_t item, int64_t gate) const {
    return math.read(gates[GateAt(item, gate)]);
  }
  [[gnu::noinline]] void Put(int64_t item, int64_t gate,
                             const Interval& gradient) const {
    of_inputs[GateAt(item, gate)] = of_state[GateAt(item, gate)] =
        math.Keep(gradient).bound();
  }

  void Lstm(int64_t item, const Interval& dh) const {
    const Interval input = Gate(item, 0);
    const Interval forget = Gate(item, 1);
    const Interval fresh = Gate(item, 2);
    const Interval output = Gate(item, 3);
    const Interval squashed = math.Tanh(math.read(next_cells[item]));
    const Interval dc =
        math.Keep(math.read(direct[item]) +
                  dh * output * RnnArithmetic::TanhSlope(squashed));
    Put(item, 0, dc * fresh * RnnArithmetic::SigmoidSlope(input));
    Put(item, 1,
        dc * math.read(cells[item]) * RnnArithmetic::SigmoidSlope(forget));
    Put(item, 2, dc * input * RnnArithmetic::TanhSlope(fresh));
    Put(item, 3, dh * squashed * RnnArithmetic::SigmoidSlope(output));
    direct[item] = math.Keep(dc * forget).bound();
  }

  void Gru(int64_t item, const Interval& dh) const {
    const Interval reset = Gate(item, 0);
    const Interval update = Gate(item, 1);
    const Interval fresh = Gate(item, 2);
    const Interval dfresh = math.Keep(dh * (Interval{1} - update) *
                                      RnnArithmetic::TanhSlope(fresh));
    Put(item, 0,
        dfresh * math.read(inner[item]) * RnnArithmetic::SigmoidSlope(reset));
    Put(item, 1,
        dh * (math.read(state[item]) - fresh) *
            RnnArithmetic::SigmoidSlope(update));
    of_inputs[GateAt(item, 2)] = dfresh.bound();
    of_state[GateAt(item, 2)] = math.Keep(dfresh * reset).bound();
    direct[item] = math.Keep(dh * update).bound();
  }

  void operator()(int64_t item) const {
    if (IsIdle(item)) return;
    const Interval dh = math.read(output_gradient[item]);
    if (cell == RnnCell::kLstm) {
      Lstm(item, dh);
    } else if (cell == RnnCell::kGru) {
      Gru(item, dh);
    } else {
      Put(item, 0,
          cell == RnnCell::kTanh ? dh * RnnArithmetic::TanhSlope(Gate(item, 0))
                                 : IfPositive(Gate(item, 0), dh));
    }
  }
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_RNN_STEPS_H_
