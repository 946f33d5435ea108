// The processor that runs a legacy family's oracle on the CPU, with Eigen's
// matrix products. processor.h describes its members.

#ifndef TENSORSIFT_ORACLE_HOST_PROCESSOR_H_
#define TENSORSIFT_ORACLE_HOST_PROCESSOR_H_

#include <memory>
#include <utility>
#include <vector>

#include "oracle/family.h"
#include "oracle/processor.h"

namespace tensorsift::oracle {

class HostProcessor {
 public:
  // Runs `evaluate` on a new processor, and returns the results that it stored.
  template <void (*evaluate)(HostProcessor&)>
  static std::vector<Bounds> Evaluate(const Evaluation& evaluation) {
    HostProcessor processor(evaluation);
    evaluate(processor);
    return std::move(processor.results_);
  }

  template <typename T>
  Array<T> Allocate(int64_t count) const {
    return Own(std::vector<T>(count));
  }
  static Array<int64_t> Upload(const Dims& integers) { return Own(integers); }
  Array<Bound> Load(const Tensor* tensor) const {
    return tensor == nullptr ? nullptr : Own(evaluation_.Of(*tensor));
  }
  void Store(const Tensor* tensor, const Bound* from);

  template <typename Step>
  void Run(const Step& step, int64_t items) const {
    for (int64_t item = 0; item < items; ++item) step(item);
  }
  static void Multiply(const MatrixProduct& product);

  const Node& node;
  const Numerics& numerics;

 private:
  explicit HostProcessor(const Evaluation& evaluation)
      : node(evaluation.node),
        numerics(evaluation.numerics),
        evaluation_(evaluation),
        results_(node.out.size()) {}

  template <typename T>
  static Array<T> Own(std::vector<T> elements) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(elements));
    return {owner, owner->data()};
  }

  const Evaluation& evaluation_;
  std::vector<Bounds> results_;
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_HOST_PROCESSOR_H_
