// Builds the graph of a legacy case from the arguments of logged calls.

#ifndef TENSORSIFT_FUZZ_IMPORT_LEGACY_BUILDER_H_
#define TENSORSIFT_FUZZ_IMPORT_LEGACY_BUILDER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include "fuzz/import/imported.h"
#include "fuzz/import/legacy_call.h"

namespace tensorsift::importer {

// The names of the arguments that scale a result and its earlier contents.
struct FactorNames {
  const char* alpha = "alpha";  // Null if the call does not scale its result.
  const char* beta = "beta";
};

// Reads one call at a time, and adds tensors and ops for it. After a failure
// the methods return placeholders, and Finish reports the first failure.
class LegacyBuilder {
 public:
  // Makes `call` the one that is read. `buffers` names its addresses in order,
  // with "-" for one that is no tensor. A tensor gets the name of its buffer.
  // Returns false if the log has another number of addresses.
  bool Read(const LoggedCall& call, absl::string_view buffers);
  const LoggedCall& call() const { return *call_; }

  template <typename... Pieces>
  void Require(bool holds, const Pieces&... otherwise) {
    if (!holds && failure_.empty()) failure_ = absl::StrCat(otherwise...);
  }
  void Assume(const std::string& assumption) {
    imported_.assumed.insert(assumption);
  }
  // The same for what the recorder can read from the program's buffers.
  void AssumeValues(const std::string& assumption) {
    imported_.assumed_values.insert(assumption);
  }

  // Each of these reads a value of the call, by a key of LoggedCall::Value.
  std::string Text(const std::string& key);
  // Returns what follows `prefix` in a constant's name, in lower case.
  std::string Choice(const std::string& key, absl::string_view prefix);
  int64_t Integer(const std::string& key);
  double Real(const std::string& key);
  // The result has `size` entries, or any number of them if `size` is 0.
  Dims List(const std::string& key, size_t size = 0);
  DataType Type(const std::string& key);

  // Returns 0 for a buffer that is null, or that the call does not have.
  uint64_t AddressOf(const std::string& buffer) const;
  bool Has(const std::string& buffer) const { return AddressOf(buffer) != 0; }
  // Returns the name of the argument that describes the buffer.
  std::string DescriptorOf(const std::string& buffer) const;
  // Returns the buffer's tensor, as its descriptor of a tensor or of a filter
  // gives it.
  Tensor Described(const std::string& buffer);
  // Returns a buffer's tensor that is packed in row-major order.
  Tensor Packed(const std::string& buffer, DataType type, const Dims& dim);

  // Each of these adds a tensor to the graph, and returns its name.
  std::string Input(Tensor tensor);
  std::string Input(const std::string& buffer) {
    return Input(Described(buffer));
  }
  // If another of the call's buffers has the same address, the output
  // overwrites it.
  std::string Output(Tensor tensor);
  std::string Virtual(const std::string& name, const Tensor& like);
  // A number that is passed by value to an op on `operand`.
  std::string Scalar(const std::string& name, double value,
                     const Tensor& operand);

  // Sets the compute type of the ops that are added from now on.
  void ComputeIn(DataType type) { compute_ = type; }
  // Adds an op. Unless it has a compute type from ComputeIn, it gets the one
  // that cuDNN uses for its first input.
  void AddOp(Op op);
  // Adds an op that a call fuses with its main op, such as a scaling.
  void AddFusedOp(const char* op, std::vector<std::string> in,
                  const std::string& out);
  // Returns the op with this name, which must have been added.
  Op& OpNamed(const std::string& name);
  // Adds ops that multiply `operand` by the argument `factor`, unless that is
  // 1. Returns the name of the product, which has the type of `result`.
  std::string Scaled(const Tensor& operand, const std::string& factor,
                     const Tensor& result);
  // Adds `output`, and the ops that set it to alpha * result + beta * its
  // earlier contents. Returns the name of the result, which an op must write.
  std::string Blended(const Tensor& output, FactorNames factors = {});
  // Adds the ops that set `output` to `term` + beta * its earlier contents.
  void AddEarlierContents(const std::string& term, Tensor output,
                          const std::string& beta);
  // Adds an op that sets the tensor `product` to `operand` times `factor`.
  void Multiply(const Tensor& operand, const std::string& factor,
                const std::string& product);

  // Returns the graph if it is valid.
  absl::StatusOr<Imported> Finish();

 private:
  DataType ComputeTypeOf(const std::string& operand) const;

  const LoggedCall* call_ = nullptr;
  std::map<std::string, LoggedBuffer> buffers_;
  std::optional<DataType> compute_;
  Imported imported_ = {.graph = {.api = Api::kLegacy}};
  // These are listed last, because a case is named after its first op.
  std::vector<Op> fused_ops_;
  // The outputs that the program computed in place, though the call does not
  // need that.
  std::vector<std::string> in_place_;
  std::string failure_;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LEGACY_BUILDER_H_
