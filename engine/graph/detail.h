// What is known about a failure beyond its verdict. The code that receives a
// library's error sets the detail, so that no later code has to search a
// message for it.

#ifndef TENSORSIFT_ENGINE_GRAPH_DETAIL_H_
#define TENSORSIFT_ENGINE_GRAPH_DETAIL_H_

#include <array>
#include <cstdint>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/cord.h>

#include "engine/graph/enum_names.h"

namespace tensorsift {

enum class Detail : uint8_t {
  kNone,
  // cuDNN accepted the plan, and then could not compile its kernel.
  kCompilationFailed,
  // cuDNN reported CUDNN_STATUS_NOT_SUPPORTED.
  kNotSupported,
  // cuDNN reported CUDNN_STATUS_EXECUTION_FAILED. Such an error can remain as
  // the last error of the CUDA runtime that is linked into cuDNN. Nothing
  // outside cuDNN can clear it, and the next plan would fail with it.
  kExecutionFailed,
  // The device fault is an illegal instruction, and not a bad address.
  kIllegalInstruction,
  // MLIR's verifier complained about the shape of an operand.
  kOperandShape,
  // The output was wrong only in the round that runs on the side stream.
  kOnlyOnSideStream,
  // The crash is a failed assertion in libstdc++'s std::vector.
  kVectorAssertion,
  // The crash is AddressSanitizer's report of a bad access to the heap or the
  // stack.
  kAddressSanitizer,
  // The failure was seen on the same case without its dropout.
  kWithoutDropout,
  // Without a GPU, the plan's kernel was not put to the compiler.
  kNotCompiled,
};
constexpr auto EnumNames(Detail /*unused*/) {
  return std::to_array<absl::string_view>(
      {"none", "compilation_failed", "not_supported", "execution_failed",
       "illegal_instruction", "operand_shape", "only_on_side_stream",
       "vector_assertion", "address_sanitizer", "without_dropout",
       "not_compiled"});
}

// The key of the payload in which a status carries its detail.
inline constexpr absl::string_view kDetailPayload = "tensorsift/detail";

inline absl::Status WithDetail(absl::Status status, Detail detail) {
  status.SetPayload(kDetailPayload, absl::Cord(Name(detail)));
  return status;
}

inline Detail DetailOf(const absl::Status& status) {
  const std::string name(
      status.GetPayload(kDetailPayload).value_or(absl::Cord()));
  return FromName<Detail>(name).value_or(Detail::kNone);
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_DETAIL_H_
