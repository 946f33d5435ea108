// Simulates both passes of flash attention in f32, with the roundings that a
// kernel on tensor cores makes. It shares no code with the oracle.

#ifndef TENSORSIFT_TESTS_FAKE_FLASH_ATTENTION_H_
#define TENSORSIFT_TESTS_FAKE_FLASH_ATTENTION_H_

#include <array>
#include <cstdint>
#include <vector>

#include "engine/graph/data_type.h"

namespace tensorsift::flash {

// One batch of attention, in which all heads of q share one head of k and v.
struct Problem {
  DataType type = DataType::kBf16;  // f16, bf16, or f32 multiplied as TF32.
  int64_t heads = 1;
  int64_t queries = 1;
  int64_t keys = 1;
  int64_t depth = 16;  // The number of columns of every operand.
  float scale = 0.25;
  bool causal = false;
};

enum class Fault : uint8_t {
  kNone,
  // The first head leaves out the last 128 of its keys or, in the sums of dk
  // and dv, of its queries.
  kLosesTerms,
  // Each running sum is rounded to the operands' type after every term.
  kNarrowSums,
};

// The choices that a correct kernel is free to make, and a fault.
struct Kernel {
  // How many keys share a running maximum, and how many terms of a gradient are
  // summed before they are added to its total.
  int64_t tile = 64;
  bool reversed = false;
  // Whether additions and conversions to TF32 round towards zero.
  bool truncates = false;
  // Whether the rounded probabilities make the softmax's sum and the scores'
  // gradient, that gradient is rounded both before and after it is scaled, and
  // each of several heads rounds its share of dk and dv.
  bool rounds_often = false;
  Fault fault = Fault::kNone;
};

// A tensor's elements in row-major order.
using Values = std::vector<double>;

// `in` holds q, k and v. Returns o.
Values Forward(const Problem& problem, const Kernel& kernel,
               const std::vector<Values>& in);
// `in` holds q, k, v, o, do and the statistics. Returns dq, dk and dv.
std::array<Values, 3> Backward(const Problem& problem, const Kernel& kernel,
                               const std::vector<Values>& in);

}  // namespace tensorsift::flash

#endif  // TENSORSIFT_TESTS_FAKE_FLASH_ATTENTION_H_
