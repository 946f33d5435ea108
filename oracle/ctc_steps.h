// The CTC loss and its gradient, with their error bounds. The steps are also
// compiled for the GPU.
//
// A sequence's states are its labels, with a blank before, between and after
// them. A path takes one state at each step, and all probabilities are held as
// logarithms.

#ifndef TENSORSIFT_ORACLE_CTC_STEPS_H_
#define TENSORSIFT_ORACLE_CTC_STEPS_H_

#include <algorithm>
#include <array>

#include "engine/ops/ctc.h"
#include "oracle/processor.h"

namespace tensorsift::oracle {

// What all steps of the CTC loss share.
struct CtcLattice {
  static constexpr Interval kImpossible = {-HUGE_VAL};

  // Returns the probability of two events in a row. A kernel that adds the
  // logarithms rounds by half a unit in the last place.
  Interval Both(const Interval& a, const Interval& b) const {
    const double value = a.value + b.value;
    if (value == -HUGE_VAL) return kImpossible;
    return {value, a.radius + b.radius + read.unit / 4 * (std::abs(value) + 1),
            read.unit};
  }
  // Returns the probability of any of three events. The function is convex, so
  // the upper ends give the larger error.
  [[gnu::noinline]] Interval Any(const std::array<Interval, 3>& events) const {
    double largest = -HUGE_VAL;
    for (const Interval& event : events)
      largest = event.value <= largest ? largest : event.value;
    if (largest == -HUGE_VAL) return kImpossible;
    double sum = 0;
    double highest = 0;
    for (const Interval& event : events) {
      sum += std::exp(event.value - largest);
      highest += std::exp(event.value + event.radius - largest);
    }
    // A kernel may join three events in two steps, each of which rounds.
    const double value = largest + std::log(sum);
    return {value,
            std::log(highest / sum) + read.unit / 2 * (std::abs(value) + 8),
            read.unit};
  }

  int64_t StatesOf(int64_t sequence) const {
    return 2 * (label_starts[sequence + 1] - label_starts[sequence]) + 1;
  }
  int64_t ClassOf(int64_t sequence, int64_t state) const {
    return state % 2 == 0 ? 0 : labels[label_starts[sequence] + state / 2];
  }
  // Returns the probability that the softmax gives a class at a step.
  Interval Emission(int64_t step, int64_t sequence, int64_t of_class) const {
    const int64_t row = step * batch + sequence;
    return read(scores[row * classes + of_class]) - normalisers[row];
  }
  int64_t IndexOf(int64_t step, int64_t sequence, int64_t state) const {
    return (step * batch + sequence) * most_states + state;
  }
  // Returns the probability of all of a sequence's paths.
  Interval Likelihood(int64_t sequence) const {
    const int64_t states = StatesOf(sequence);
    const Interval* last =
        forward + IndexOf(input_lengths[sequence] - 1, sequence, states - 1);
    return Any({last[0], states > 1 ? last[-1] : kImpossible, kImpossible});
  }

  IntervalReader read;
  int64_t batch;
  int64_t classes;
  int64_t most_states;
  const Bound* scores;
  const int64_t* labels;
  // Where each sequence's labels start, and last where they all end.
  const int64_t* label_starts;
  const int64_t* input_lengths;
  Interval* normalisers;  // The LogSumExp of each row of scores.
  // The probability of the paths that reach a state at a step, with its
  // emission, and of those that lead from it to the end, without its emission.
  Interval* forward;
  Interval* backward;
};

struct CtcNormaliseStep : CtcLattice {
  void operator()(int64_t row) const {
    normalisers[row] = LogSumExp(scores + row * classes, classes, 1, read);
  }
};

// Extends the paths of each sequence by one step, in either direction.
struct CtcPathsStep : CtcLattice {
  int64_t step;
  bool is_forward;

  // Returns the paths through the state that is `distance` states away, at the
  // neighbouring step. A path may skip only a blank between different labels.
  Interval Through(int64_t sequence, int64_t state, int64_t distance) const {
    const int64_t other = is_forward ? state - distance : state + distance;
    if (other < 0 || other >= StatesOf(sequence) ||
        (distance == 2 && ClassOf(sequence, other) == ClassOf(sequence, state)))
      return kImpossible;
    if (is_forward) return forward[IndexOf(step - 1, sequence, other)];
    return Both(backward[IndexOf(step + 1, sequence, other)],
                Emission(step + 1, sequence, ClassOf(sequence, other)));
  }

  void operator()(int64_t item) const {
    const int64_t sequence = item / most_states;
    const int64_t state = item % most_states;
    const int64_t states = StatesOf(sequence);
    if (state >= states || step >= input_lengths[sequence]) return;
    Interval paths;
    if (step == (is_forward ? 0 : input_lengths[sequence] - 1)) {
      const bool is_outer = is_forward ? state < 2 : state >= states - 2;
      paths = is_outer ? Interval() : kImpossible;
    } else {
      paths = Any({Through(sequence, state, 0), Through(sequence, state, 1),
                   Through(sequence, state, 2)});
    }
    const int64_t index = IndexOf(step, sequence, state);
    if (is_forward) {
      forward[index] =
          Both(paths, Emission(step, sequence, ClassOf(sequence, state)));
    } else {
      backward[index] = paths;
    }
  }
};

struct CtcLossStep : CtcLattice {
  Bound* losses;

  void operator()(int64_t sequence) const {
    losses[sequence] = (-Likelihood(sequence)).bound();
  }
};

// The gradient of a score is its softmax, less the share of the paths that emit
// its class at its step.
struct CtcGradientStep : CtcLattice {
  Bound* gradients;

  void operator()(int64_t item) const {
    const int64_t of_class = item % classes;
    const int64_t sequence = item / classes % batch;
    const int64_t step = item / classes / batch;
    if (step >= input_lengths[sequence]) {
      gradients[item] = Bound::Absent();
      return;
    }
    const Interval all_paths = Likelihood(sequence);
    const Interval emission = Emission(step, sequence, of_class);
    IntervalSum share;
    for (int64_t state = 0; state < StatesOf(sequence); ++state) {
      if (ClassOf(sequence, state) != of_class) continue;
      const int64_t index = IndexOf(step, sequence, state);
      Interval paths = Both(forward[index], backward[index]);
      // A kernel may count the emission in both directions, and then remove it.
      paths.radius += emission.radius;
      if (paths.value != -HUGE_VAL) share.Add(Exponential(paths - all_paths));
    }
    gradients[item] = (Exponential(emission) - share.Total()).bound();
  }
};

template <typename Processor>
void EvaluateCtc(Processor& on) {
  const Node& node = on.node;
  const Dims& dim = node.in[0]->dim;
  const CtcLabels lists(node);
  Dims starts = {0};
  for (const int64_t length : lists.label_lengths)
    starts.push_back(starts.back() + length);
  const int64_t rows = dim[0] * dim[1];
  const int64_t states = 2 * std::ranges::max(lists.label_lengths) + 1;
  const Array<Bound> scores = on.Load(node.in[0]);
  const std::array integers = {on.Upload(lists.labels), on.Upload(starts),
                               on.Upload(lists.input_lengths)};
  const std::array intervals = {on.template Allocate<Interval>(rows),
                                on.template Allocate<Interval>(rows * states),
                                on.template Allocate<Interval>(rows * states)};
  const CtcLattice lattice = {IntervalReader(node.op->compute),
                              dim[1],
                              dim[2],
                              states,
                              scores.get(),
                              integers[0].get(),
                              integers[1].get(),
                              integers[2].get(),
                              intervals[0].get(),
                              intervals[1].get(),
                              intervals[2].get()};
  on.Run(CtcNormaliseStep{lattice}, rows);
  for (int64_t step = 0; step < dim[0]; ++step)
    on.Run(CtcPathsStep{lattice, step, /*is_forward=*/true}, dim[1] * states);
  const Array<Bound> losses = on.template Allocate<Bound>(dim[1]);
  on.Run(CtcLossStep{lattice, losses.get()}, dim[1]);
  on.Store(node.out[0], losses.get());
  if (!node.Has("gradient")) return;
  for (int64_t step = dim[0] - 1; step >= 0; --step)
    on.Run(CtcPathsStep{lattice, step, /*is_forward=*/false}, dim[1] * states);
  const Array<Bound> gradients = on.template Allocate<Bound>(rows * dim[2]);
  on.Run(CtcGradientStep{lattice, gradients.get()}, rows * dim[2]);
  on.Store(node.Result("gradient"), gradients.get());
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_CTC_STEPS_H_
