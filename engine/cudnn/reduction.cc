#include <string>

#include <absl/strings/ascii.h>

#include "engine/cudnn/lowering.h"

namespace tensorsift {
void LowerReduction(const Node& node, Lowering& lowering) {
  const nlohmann::json mode =
      absl::AsciiStrToUpper(node.op->Get<std::string>("mode", ""));
  fe::graph::Reduction_attributes attributes;
  attributes.set_mode(mode.get<fe::ReductionMode_t>())
      .set_is_deterministic(node.op->Get("deterministic", false))
      .set_compute_data_type(ToCudnn(node.op->compute));
  lowering.Define(*node.out[0], lowering.target().reduction(
                                    lowering.Operand(*node.in[0]), attributes));
}

}  // namespace tensorsift
