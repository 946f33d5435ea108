// Pooling of x [N, C, ...] over a window.

#include <algorithm>

#include "engine/graph/conv.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_rules.h"
#include "engine/graph/topology.h"

namespace tensorsift {

namespace {

Dims TapsOf(const Node& node) { return node.op->Get("window", Dims()); }

MaybeViolation Check(const Node& node) {
  if (auto violation = CheckRanks(node, 3, 5)) return violation;
  if (auto violation = CheckWindow(node)) return violation;
  if (auto violation =
          CheckList(node, "window", TapsOf(node), node.in[0]->rank() - 2, 1))
    return violation;
  if (node.Result("index") != nullptr &&
      node.op->Get<std::string>("mode", "") != "maxpool")
    return ViolatesUnseen(Rule::kAttribute, node.Label(),
                          " has an index, which only maxpool gives");
  if (auto violation = CheckWindowFits(node, *node.in[0], TapsOf(node)))
    return violation;
  return CheckAccumulator(node);
}

std::vector<Dims> Infer(const Node& node) {
  const Tensor& x = *node.in[0];
  Dims shape = WindowPlaces(node, x, TapsOf(node));
  shape.insert(shape.begin(), {x.dim[0], x.dim[1]});
  return std::vector<Dims>(node.out.size(), shape);
}

int64_t Terms(const Node& node) { return ElementCount(TapsOf(node)); }

Documented IsDocumented(const Node& node, const Topology& topology) {
  const Tensor& x = *node.in[0];
  if (x.rank() == 3) return Documented::kNo;
  const bool max = node.op->Get<std::string>("mode", "") == "maxpool";
  const Tensor* index = node.Result("index");
  const bool usual = topology.nodes().size() == 1 &&
                     (IsHalfWidth(x.type) || x.type == DataType::kF32) &&
                     node.out[0]->type == x.type &&
                     node.op->compute == DataType::kF32 &&
                     (index == nullptr || index->type == DataType::kI8) &&
                     node.op->Get<std::string>("padding_mode", "zero") ==
                         (max ? "neg_inf" : "zero");
  return std::min(usual ? Documented::kYes : Documented::kUnknown,
                  DocumentedLayout(node, topology, ChannelsLast(x.rank())));
}

}  // namespace

std::vector<OpSpec> ResampleSpecs() {
  using enum AttributeSpec::Kind;
  return {{"resample",
           Family::kResample,
           1,
           1,
           {{"mode",
             kChoice,
             true,
             {"maxpool", "avgpool_include_padding", "avgpool_exclude_padding"}},
            {"window", kIntegers, true},
            {"stride", kIntegers},
            {"padding", kIntegers},
            {"post_padding", kIntegers},
            {"padding_mode", kChoice, false, {"zero", "neg_inf", "edge_val"}},
            {"index", kResult}},
           Check,
           Infer,
           Terms,
           IsDocumented}};
}

}  // namespace tensorsift
