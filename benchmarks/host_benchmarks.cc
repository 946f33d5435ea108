// What a campaign does on the host between two calls of cuDNN.

#include <benchmark/benchmark.h>

#include <string>
#include <vector>

#include "engine/graph/case_json.h"
#include "engine/graph/layout.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/mma_cases.h"
#include "fuzz/judge/judge.h"
#include "fuzz/system/heap.h"
#include "fuzz/worker/client.h"
#include "oracle/compare.h"
#include "oracle/inputs.h"
#include "oracle/reference.h"
#include "oracle/sums.h"

namespace tensorsift {
namespace {

constexpr int64_t kSide = 512;

// The yardstick for the two below.
void PlainProduct(benchmark::State& state) {
  const oracle::Matrix a = oracle::Matrix::Random(kSide, kSide);
  const oracle::Matrix b = oracle::Matrix::Random(kSide, kSide);
  oracle::Matrix c(kSide, kSide);
  for ([[maybe_unused]] auto _ : state) {
    c.noalias() = a * b;
    benchmark::DoNotOptimize(c.data());
  }
}
BENCHMARK(PlainProduct)->Unit(benchmark::kMillisecond);

// A matmul in f16, and what a right kernel would leave of it.
class Matmul {
 public:
  explicit Matmul(Pattern pattern)
      : inputs_(oracle::MakeInputs(topology_, {.pattern = pattern})) {
    std::vector<double> values;
    for (const oracle::Bound& bound : Expect()) values.push_back(bound.value);
    image_ = map_.Pack(values, Poison::kNan);
  }

  oracle::Bounds Expect() const {
    return std::move(
        oracle::Evaluate(topology_, inputs_, {.tensor_core = true}).back());
  }
  bool Passes(const oracle::Bounds& expected) const {
    return oracle::Compare(map_, expected, blank_, image_).wrong == 0 &&
           oracle::IsConclusive(expected);
  }

 private:
  static Tensor Square(const char* name, bool output = false) {
    return {name,
            DataType::kF16,
            {1, kSide, kSide},
            {kSide * kSide, kSide, 1},
            output};
  }

  Graph graph_{{Square("a"), Square("b"), Square("y", true)},
               {{"matmul", {"a", "b"}, {"y"}}}};
  Topology topology_{graph_};
  oracle::Inputs inputs_;
  oracle::ImageMap map_{graph_.tensors.back()};
  std::string blank_ = map_.Blank({}, Poison::kNan);
  std::string image_;
};

void OracleAndComparison(benchmark::State& state, Pattern pattern) {
  sys::KeepFreedMemory();
  const Matmul matmul(pattern);
  for ([[maybe_unused]] auto _ : state) {
    if (!matmul.Passes(matmul.Expect()))
      state.SkipWithError("the right answer did not pass");
  }
}
BENCHMARK_CAPTURE(OracleAndComparison, integers, Pattern::kIntegers)
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(OracleAndComparison, random, Pattern::kRandom)
    ->Unit(benchmark::kMillisecond);

void ComparisonAlone(benchmark::State& state) {
  const Matmul matmul(Pattern::kRandom);
  const oracle::Bounds expected = matmul.Expect();
  for ([[maybe_unused]] auto _ : state)
    benchmark::DoNotOptimize(matmul.Passes(expected));
}
BENCHMARK(ComparisonAlone)->Unit(benchmark::kMillisecond);

// From text to text, as libFuzzer has it.
void Mutator(benchmark::State& state, generate::Focus focus) {
  generate::Rng rng(1);
  std::vector<std::string> parents(64);
  for (std::string& parent : parents)
    parent = FormatCase(generate::Generate(rng, focus));
  for ([[maybe_unused]] auto _ : state) {
    const std::optional<Case> child =
        generate::Mutate(rng, ParseCase(rng.Among(parents)).value(), focus);
    benchmark::DoNotOptimize(
        FormatCase(child ? *child : generate::Generate(rng, focus)));
  }
}
BENCHMARK_CAPTURE(Mutator, conv, generate::Focus::kConv)
    ->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(Mutator, attention, generate::Focus::kAttention)
    ->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(Mutator, chain, generate::Focus::kChain)
    ->Unit(benchmark::kMicrosecond);

// Generated, verified and lowered to NVVM in the worker. Only ops that get that
// far are counted.
void MmaToNvvm(benchmark::State& state) {
  const auto worker = worker::WorkerClient::Open({.library = Library::kMlir});
  if (!worker.ok()) return state.SkipWithError("there is no MLIR");
  generate::Rng rng(1);
  int64_t lowered = 0;
  for ([[maybe_unused]] auto _ : state)
    lowered +=
        judge::Judge(**worker, generate::GenerateMma(rng, /*legal=*/true),
                     {.plans = {judge::PlanChoice::Kind::kNone}})
            .verdict == Verdict::kPlanned;
  state.SetItemsProcessed(lowered);
}
BENCHMARK(MmaToNvvm)->Unit(benchmark::kMicrosecond)->UseRealTime();

}  // namespace

}  // namespace tensorsift
