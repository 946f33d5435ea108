// An mma op as one warp-level instruction, which is all that MLIR sees of it:
// its attributes, and the vector of each matrix that one lane holds. The
// constraints are those of the PTX ISA.

#ifndef TENSORSIFT_ENGINE_OPS_MMA_INSTRUCTION_H_
#define TENSORSIFT_ENGINE_OPS_MMA_INSTRUCTION_H_

#include <cstdint>
#include <optional>

#include "engine/graph/case.h"
#include "engine/graph/enum_names.h"
#include "engine/graph/topology.h"

namespace tensorsift {

inline constexpr int kWarpLanes = 32;

// The operands and result of D = A B + C, and the metadata that says which
// elements of a sparse A are kept.
enum class MmaPart : uint8_t { kA, kB, kC, kD, kMetadata };
// Each name is the attribute that overrides the shape of the part's fragment,
// which otherwise follows from its matrix.
constexpr auto EnumNames(MmaPart /*unused*/) {
  return std::to_array<absl::string_view>({"a_fragment", "b_fragment",
                                           "c_fragment", "d_fragment",
                                           "metadata_fragment"});
}

// Returns the part's tensor. For the metadata that is A.
const Tensor& MatrixOf(const Node& node, MmaPart part);
// Returns the shape of the vector that one lane holds of the part, as
// {registers, elements in each}. The part's matrix must have rank 2.
Dims FragmentOf(const Node& node, MmaPart part);
bool UsesTf32(const Node& node);

// Returns the number of columns in a chunk of a sparse A. Half of each chunk is
// kept.
int SparseChunk(DataType type);
// Returns how many adjacent columns of a sparse A are kept or dropped together.
inline int SparseUnit(DataType type) { return type == DataType::kI4 ? 2 : 1; }
// Returns how many values the sparsity selector of a legal sparse mma can take.
int SelectorCount(DataType type, int64_t k);

// The ways in which an mma can be illegal, in the order in which they are
// checked.
enum class MmaFlaw : uint8_t {
  kEmptyShape,
  kShortShape,
  kLongShape,
  kOperandType,
  kAccumulatorType,
  kResultType,
  kShape,
  kSelector,
  kFragment,
  kResultFragment,
  kNeedlessTf32,
  kNoTf32
};
constexpr auto EnumNames(MmaFlaw /*unused*/) {
  return std::to_array<absl::string_view>(
      {"empty shape", "short shape", "long shape", "illegal operand type",
       "illegal accumulator type", "illegal result type", "illegal shape",
       "illegal selector", "illegal operand fragment",
       "illegal result fragment", "tf32 without f32", "f32 without tf32"});
}

// Why an mma is illegal, both as a category and as the validator's violation.
struct FlawedMma {
  MmaFlaw flaw;
  Violation violation;
};

// Returns the instruction's first flaw, or nothing if it is legal. Each of the
// node's tensors must already be valid by itself.
std::optional<FlawedMma> CheckInstruction(const Node& node);

// Whether the graph can be written as MLIR: every op is an mma, legal or not,
// whose matrices and fragments have moderate sizes.
bool CanWriteInstructions(const Topology& topology);
// Returns the flaw of the first illegal op. Returns nothing if all ops are
// legal, or if CanWriteInstructions is false.
std::optional<FlawedMma> FindMmaFlaw(const Topology& topology);

// Returns the library that the case names. If it names none, returns MLIR for a
// graph of only mma ops, and otherwise cuDNN.
Library LibraryOf(const Case& test_case);

// The stages through which MLIR compiles an op. The last two are alternative
// ways to produce PTX, and serve as the plans of a legal op.
inline constexpr const char* kVerifierStage = "verifier";
inline constexpr const char* kNvvmStage = "nvvm";
inline constexpr const char* kLlcStage = "llc";
inline constexpr const char* kBinaryStage = "binary";
bool IsMlirStage(absl::string_view name);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_MMA_INSTRUCTION_H_
