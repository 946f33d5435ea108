// Implements the lookups of attributes and tensors on Op, Node and OpSpec.

#include "engine/graph/op_spec.h"

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace tensorsift {

bool Op::HasOneOf(absl::string_view names) const {
  const std::vector<std::string> list = absl::StrSplit(names, '|');
  return std::ranges::any_of(list, [this](const std::string& one) {
    return attributes.contains(one);
  });
}

const Tensor* Node::Attached(const std::string& attribute) const {
  const auto it = attached.find(attribute);
  return it == attached.end() ? nullptr : it->second;
}

const Tensor* Node::Result(const std::string& attribute) const {
  const auto it = results.find(attribute);
  return it == results.end() ? nullptr : it->second;
}

std::vector<const Tensor*> Node::Operands() const {
  std::vector<const Tensor*> operands = in;
  for (const auto& [attribute, tensor] : attached) operands.push_back(tensor);
  for (const Ragged& pair : ragged) operands.push_back(pair.offsets);
  return operands;
}

std::string Node::Label() const {
  return absl::StrCat("op ", index, " (", op->name, ")");
}

const AttributeSpec* OpSpec::FindAttribute(absl::string_view attribute) const {
  const auto it =
      std::ranges::find(attributes, attribute, &AttributeSpec::name);
  return it == attributes.end() ? nullptr : &*it;
}

}  // namespace tensorsift
