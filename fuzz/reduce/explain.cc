// Compares a failing case with its passing neighbours, and phrases the traits
// that differ as English sentences.

#include "fuzz/reduce/explain.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"

namespace tensorsift::reduce {

namespace {

// Returns a phrase such as "between channels" for the innermost gap in the
// first tensor of this role that has a gap.
std::string PlaceOfGap(const Topology& topology, Role role) {
  for (const Tensor* tensor : topology.TensorsWith(role)) {
    const AxisOrder order = OrderOf(*tensor);
    int64_t extent = 1;
    for (int i = tensor->rank() - 1; i >= 0; --i) {
      const int axis = order[i];
      if (tensor->dim[axis] == 1) continue;
      if (tensor->stride[axis] > extent) {
        if (!HasOperands(topology, Operands::kImages) || axis > 1)
          return absl::StrCat("between steps along axis ", axis);
        return axis == 0 ? "between images" : "between channels";
      }
      extent = tensor->stride[axis] * tensor->dim[axis];
    }
  }
  return "";
}

// Returns a clause that says that the case has the named trait, to follow
// "Fails only when".
std::string Phrase(const Topology& topology, const std::string& name) {
  const std::map<absl::string_view, absl::string_view> phrases = {
      {"broadcast", "an operand is broadcast"},
      {"broadcast_bias", "the bias is broadcast over rows or keys"},
      {"negative_scale", "the scale is negative"},
      {"zero_scale", "the scale is zero"},
      {"causal", "the mask is causal"},
      {"bwd", "the op is a gradient"},
      {"bias", "there is a bias"},
      {"groups", "the channels are in groups"},
      {"slope", "the ReLU has a slope"},
      {"clip", "the ReLU has a clip"},
      {"mixed_layouts", "the tensors differ in layout"},
      {"low_alignment", "a tensor is aligned to less than 16 bytes"},
      {"by_value", "a scalar is passed by value"},
      {"deterministic", "the op is asked to be deterministic"},
      {"ragged", "the tensors are ragged"},
      {"paged", "the keys or values are paged"},
      {"gqa", "the attention is GQA"},
      {"padding_mask", "there is a padding mask"},
      {"h_k_not_h_v", "the key and value heads differ"},
      {"d_qk_not_d_v", "the head sizes differ"},
      {"depthwise", "the convolution is depthwise"}};
  const Trait* trait = FindTrait(name);
  // A name that is no trait of a graph describes the data, in which a neighbour
  // may also differ.
  if (trait == nullptr) return "the case has the " + name;
  const std::string& id = trait->id;
  if (phrases.contains(id)) return std::string(phrases.at(id));
  if (id == "output_gaps")
    return "the output has a gap " + PlaceOfGap(topology, Role::kOutput);
  if (id == "input_gaps")
    return "an input has a gap " + PlaceOfGap(topology, Role::kInput);
  if (trait->kind() == "compute")
    return absl::StrCat("it is computed in ", trait->value());
  if (trait->kind() == "type") return "a tensor is " + name;
  if (!trait->kind().empty())
    return absl::StrCat("the ", trait->kind(), " is ", trait->value());
  if (id.starts_with("input_")) return "an " + name;
  return id.starts_with("output_") || id.starts_with("filter_")
             ? "the " + name
             : "the graph has " + name;
}

// Returns the traits that the neighbour lacks among the `notable` ones.
std::vector<std::string> NotableLacks(const Neighbour& neighbour,
                                      const std::vector<std::string>& notable) {
  std::vector<std::string> lacks = neighbour.lacks;
  std::erase_if(lacks, [&](const std::string& trait) {
    return !absl::c_linear_search(notable, trait);
  });
  return lacks;
}

}  // namespace

const Neighbour* NearestNeighbour(const judge::Failure& failure,
                                  const std::vector<Neighbour>& neighbours) {
  if (neighbours.empty()) return nullptr;
  const Graph& graph = failure.failing.graph;
  const std::vector<std::string> notable = NotableTraitsOf(Topology(graph));
  return &*std::ranges::min_element(
      neighbours, {}, [&](const Neighbour& neighbour) {
        return std::tuple(NotableLacks(neighbour, notable).empty(),
                          graph.ops.size() - neighbour.passing.graph.ops.size(),
                          neighbour.lacks.size());
      });
}

std::vector<std::string> NeededTraits(
    const judge::Failure& failure, const std::vector<Neighbour>& neighbours) {
  if (neighbours.empty()) return {};
  const std::vector<std::string> notable =
      NotableTraitsOf(Topology(failure.failing.graph));
  std::vector<std::string> proved;
  for (const Neighbour& neighbour : neighbours) {
    // The other traits count only if the neighbour lacks no notable one.
    std::vector<std::string> lacks = NotableLacks(neighbour, notable);
    if (lacks.empty()) lacks = neighbour.lacks;
    // A neighbour that lacks two traits proves neither, since either may be the
    // trigger.
    if (lacks.size() == 1 && !absl::c_linear_search(proved, lacks[0]) &&
        (absl::c_linear_search(notable, lacks[0]) ||
         TraitNamed(lacks[0]).kind() != "op"))
      proved.push_back(lacks[0]);
  }
  return proved;
}

std::string ExplainInWords(const judge::Failure& failure,
                           const std::vector<Neighbour>& neighbours) {
  const Topology topology(failure.failing.graph);
  if (const MaybeViolation violation = FindViolation(topology))
    return absl::StrCat("The graph breaks the rule ", violation->ToString(),
                        ".");
  const auto phrase = [&](std::string* out, const std::string& trait) {
    out->append(Phrase(topology, trait));
  };
  if (const std::vector<std::string> proved = NeededTraits(failure, neighbours);
      !proved.empty())
    return absl::StrCat("Fails only when ",
                        absl::StrJoin(proved, " and ", phrase), ".");
  return neighbours.empty() ? "No simpler case was seen to pass."
                            : "A simpler case passes, and no single trait "
                              "tells the two apart.";
}

}  // namespace tensorsift::reduce
