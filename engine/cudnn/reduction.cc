#include <string>

#include "engine/cudnn/lowering.h"

namespace tensorsift {
void LowerReduction(const Node& node, Lowering& lowering) {
  fe::graph::Reduction_attributes attributes;
  attributes
      .set_mode(
          EnumNamed<fe::ReductionMode_t>(node.op->Get<std::string>("mode", "")))
      .set_is_deterministic(node.op->Get("deterministic", false));
  lowering.Define(*node.out[0], lowering.target().reduction(
                                    lowering.Operand(*node.in[0]),
                                    lowering.Finish(attributes, node)));
}

}  // namespace tensorsift
