// Builds a graph's list of frontend calls by filling in the binding of each op.

#include "engine/cudnn/calls.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/lowered.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/type_names.h"

namespace tensorsift::cudnn {
namespace {

using Kind = AttributeSpec::Kind;

// Returns the setters that describe a tensor. The frontend's C++ and Python
// have the same methods for this.
std::vector<Expression> TensorSetters(const Tensor& tensor, int index,
                                      Role role, Language language,
                                      const std::vector<Field>& unset) {
  const bool input = role == Role::kInput;
  const bool python = language == Language::kPython;
  const auto sets = [&](Field of_input, Field of_result) {
    return std::ranges::count(unset, input ? of_input : of_result) == 0;
  };
  std::vector<Expression> setters = {{"set_name({})", {tensor.name}},
                                     {"set_uid({})", {UidOf(index)}}};
  if (sets(Field::kInputType, Field::kResultType))
    setters.push_back({"set_data_type({})", {tensor.type}});
  if (sets(Field::kInputDim, Field::kResultDim))
    setters.push_back({"set_dim({})", {tensor.dim}});
  if (sets(Field::kInputStride, Field::kResultStride) &&
      !(python && tensor.stride.empty()))
    setters.push_back({"set_stride({})", {tensor.stride}});
  if (tensor.by_value) setters.push_back({"set_is_pass_by_value({})", {true}});
  if (!input) setters.push_back({"set_output({})", {tensor.output}});
  if (tensor.vector_count != 1)
    setters.push_back({"set_vector_count_and_dimension({}, {})",
                       {tensor.vector_count, tensor.vector_axis}});
  if (tensor.reordering != Reordering::kNone)
    setters.push_back(
        {python ? "set_reordering_type(cudnn.tensor_reordering.F8_128x4)"
                : "set_reordering_type(fe::TensorReordering_t::F8_128x4)"});
  if (tensor.ragged_multiplier != 1)
    setters.push_back({"set_ragged_offset_multiplier({})",
                       {tensor.ragged_multiplier},
                       /*since=*/25});
  // The alignment is set last, because Python's set_alignment returns nothing
  // and so ends a chain of setters.
  if (tensor.alignment != kDefaultAlignment)
    setters.push_back({"set_alignment({})", {tensor.alignment}});
  return setters;
}

// Fills the placeholders of one op's binding with the op's tensors and
// attributes.
class Binder {
 public:
  // `tensors` maps each attribute that names a tensor to that tensor's id. It
  // also maps "@NAME" to the id of the argument of the callback NAME.
  Binder(const OpSpec& spec, Op op, std::vector<TensorId> in,
         std::map<std::string, TensorId> tensors)
      : spec_(spec),
        op_(std::move(op)),
        in_(std::move(in)),
        tensors_(std::move(tensors)) {}

  absl::StatusOr<FrontendCall> Bind(const std::vector<TensorId>& out,
                                    Language language,
                                    const std::vector<Field>& unset) {
    const bool python = language == Language::kPython;
    const OpBinding& binding = spec_.binding;
    FrontendCall call{.kind = FrontendCall::Kind::kAddOp,
                      .method = Expand(python ? binding.python : binding.cpp),
                      .op = &spec_};
    const auto missing = [&](const auto&... what) {
      return absl::InvalidArgumentError(absl::StrCat(
          "NVIDIA's ", python ? "Python binding " : "C++ frontend ", what...));
    };
    if (call.method.code.empty()) return missing("has no ", spec_.name);
    const auto add = [&](const std::string& code) {
      if (code.empty()) return false;
      // A later setter overrides an earlier one. The earlier one is removed
      // where a repeat is not allowed: Python takes each keyword once.
      const Expression setter = Expand(code);
      std::erase_if(call.setters, [&](const Expression& earlier) {
        return python ? earlier.code.starts_with(
                            code.substr(0, code.find('=') + 1))
                      : absl::StrContains(code, "{@") &&
                            earlier.code == setter.code;
      });
      call.setters.push_back(setter);
      return true;
    };
    if (std::ranges::count(unset, Field::kCompute) == 0 &&
        (!python || binding.python_sets_compute)) {
      call.setters.push_back(
          {python ? "compute_data_type={}" : "set_compute_data_type({})",
           {op_.compute}});
    } else if (python && op_.compute != DataType::kF32) {
      return missing("cannot set the compute type of ", spec_.name);
    }
    for (const std::string& name : Returned()) {
      size_t position = 0;
      call.tensors.push_back(
          absl::SimpleAtoi(name, &position) ? out[position] : tensors_[name]);
      bound_attributes_.insert(name);
    }
    if (std::ranges::count(unset, Field::kAttributes) > 0) return call;

    for (const FixedSetter& setter : binding.setters) {
      if (!IsSet(spec_.FindAttribute(setter.unless)))
        add(python ? setter.python : setter.cpp);
    }
    for (const AttributeSpec& attribute : spec_.attributes) {
      if (IsSet(&attribute) &&
          add(python ? attribute.binding.python : attribute.binding.cpp))
        bound_attributes_.insert(attribute.name);
    }
    for (const AttributeSpec& attribute : spec_.attributes) {
      if (IsSet(&attribute) && (!bound_attributes_.contains(attribute.name) ||
                                attribute.name == list_of_wrong_length_))
        return missing("cannot set '", attribute.name, "' of ", spec_.name);
    }
    return call;
  }

  Expression Expand(absl::string_view code) {
    Expression expression;
    bool is_placeholder = false;
    for (absl::string_view part : absl::StrSplit(code, absl::ByAnyChar("{}"))) {
      if (!std::exchange(is_placeholder, !is_placeholder)) {
        absl::StrAppend(&expression.code, part);
      } else if (absl::StrContains(part, ',')) {
        absl::StrAppend(&expression.code, "{", part, "}");
      } else if (absl::StartsWith(part, "@")) {
        expression.code += "{}";
        expression.arguments.emplace_back(
            CallbackId{tensors_[std::string(part)].index});
      } else if (part == "inputs") {
        for (const TensorId& input : in_) {
          expression.code += &input == in_.data() ? "{}" : ", {}";
          expression.arguments.emplace_back(input);
        }
      } else {
        AddArgument(absl::StrSplit(part, ':'), expression);
      }
    }
    return expression;
  }

 private:
  // Returns whether the op has this attribute. A value of the wrong kind counts
  // as absent, as it does in the validator.
  bool IsSet(const AttributeSpec* attribute) const {
    if (attribute == nullptr) return false;
    const std::string& name = attribute->name;
    switch (attribute->kind) {
      case Kind::kFlag:
        return op_.Get(name, false);
      case Kind::kInteger:
        return op_.Find<int64_t>(name) != nullptr;
      case Kind::kReal:
        return op_.Find<double>(name) != nullptr;
      case Kind::kIntegers:
        return op_.Find<Dims>(name) != nullptr;
      default:
        return op_.Find<std::string>(name) != nullptr;
    }
  }

  std::vector<std::string> Returned() const {
    std::vector<std::string> names = spec_.binding.returns;
    if (!names.empty()) return names;
    for (int i = 0; i < spec_.outputs; ++i) names.push_back(absl::StrCat(i));
    for (const AttributeSpec& attribute : spec_.attributes) {
      if (attribute.kind == Kind::kResult &&
          !absl::StrContains(attribute.binding.cpp, "{" + attribute.name + "}"))
        names.push_back(attribute.name);
    }
    return names;
  }

  void AddArgument(const std::vector<std::string>& names,
                   Expression& expression) {
    bound_attributes_.insert(names.begin(), names.end());
    const AttributeSpec* attribute = spec_.FindAttribute(names[0]);
    if (attribute != nullptr && attribute->kind == Kind::kChoice) {
      expression.code +=
          absl::AsciiStrToUpper(op_.Get<std::string>(names[0], ""));
      return;
    }
    expression.code += "{}";
    size_t position = 0;
    if (attribute != nullptr) {
      expression.arguments.push_back(ValueOf(attribute->kind, names));
    } else if (absl::SimpleAtoi(names[0], &position)) {
      expression.arguments.emplace_back(in_.at(position));
    } else {
      expression.arguments.emplace_back(in_);
    }
  }

  Argument ValueOf(Kind kind, const std::vector<std::string>& names) {
    if (kind == Kind::kInteger) return op_.Get<int64_t>(names[0], 0);
    if (kind == Kind::kReal) return op_.Get(names[0], 0.0);
    if (kind != Kind::kIntegers) return tensors_[names[0]];
    Dims list = op_.Get(names[0], Dims());
    if (names.size() == 1) return list;
    if (names[1] == "int32")
      return std::vector<int32_t>(list.begin(), list.end());
    Ranges ranges(list.size());
    for (const std::string& name : names) {
      Dims part = op_.Get(name, Dims());
      if (part.size() != list.size()) list_of_wrong_length_ = name;
      part.resize(list.size());
      for (size_t axis = 0; axis < list.size(); ++axis)
        ranges[axis].push_back(part[axis]);
    }
    return ranges;
  }

  const OpSpec& spec_;
  Op op_;
  std::vector<TensorId> in_;
  std::map<std::string, TensorId> tensors_;
  std::set<std::string> bound_attributes_;
  // The name of an attribute whose list has another length than the other lists
  // of the same ranges. Empty if there is none.
  std::string list_of_wrong_length_;
};

// Returns the call that applies one setter to a tensor.
FrontendCall SetterCall(TensorId tensor, const char* code, Argument argument) {
  return {FrontendCall::Kind::kSetTensor,
          {tensor},
          {{code, {std::move(argument)}}}};
}

class CallLister {
 public:
  CallLister(const Topology& topology, Language language,
             const std::vector<Field>& unset)
      : topology_(topology),
        language_(language),
        unset_(unset),
        next_id_(static_cast<int>(topology.graph().tensors.size())) {}

  absl::StatusOr<std::vector<FrontendCall>> List() && {
    for (const Tensor* input : topology_.TensorsWith(Role::kInput))
      Describe(*input, /*is_new=*/true);
    for (const Node& node : topology_.nodes()) {
      Op op = *node.op;
      if (const auto set_defaults = node.spec->binding.set_defaults)
        set_defaults(node, op);
      TS_RETURN_IF_ERROR(node.spec->binding.steps.empty()
                             ? AddOp(node, op)
                             : AddSteps(node, op.compute));
      for (const auto& [tensor, offsets] : node.ragged)
        calls_.push_back(
            SetterCall(IdOf(*tensor), "set_ragged_offset({})", IdOf(*offsets)));
    }
    return std::move(calls_);
  }

 private:
  TensorId IdOf(const Tensor& tensor) const {
    return {topology_.IndexOf(tensor)};
  }

  std::vector<TensorId> IdsOf(const std::vector<const Tensor*>& tensors) const {
    std::vector<TensorId> ids;
    ids.reserve(tensors.size());
    for (const Tensor* tensor : tensors) ids.push_back(IdOf(*tensor));
    return ids;
  }

  void Describe(const Tensor& tensor, bool is_new) {
    Tensor lowered = AsLowered(tensor, topology_);
    if (const Naming names = topology_.graph().usage.names;
        names != Naming::kOwn)
      lowered.name = names == Naming::kShared ? "tensor" : "";
    using enum FrontendCall::Kind;
    calls_.push_back(
        {is_new ? kNewTensor : kSetTensor,
         {IdOf(tensor)},
         TensorSetters(lowered, topology_.IndexOf(tensor),
                       topology_.RoleOf(tensor), language_, unset_)});
    if (!is_new || language_ != Language::kPython) return;
    // Python takes a new tensor's dims and strides as arguments, in place of
    // their setters.
    calls_.back().method = {"tensor({}, {})", {lowered.dim, lowered.stride}};
    std::erase_if(calls_.back().setters, [](const Expression& setter) {
      return std::ranges::any_of(
          setter.arguments, [](const Argument& argument) {
            return std::holds_alternative<Dims>(argument);
          });
    });
  }

  absl::Status AddOp(const Node& node, const Op& op) {
    std::map<std::string, TensorId> named;
    for (const auto* tensors : {&node.attached, &node.results}) {
      for (const auto& [name, tensor] : *tensors) named[name] = IdOf(*tensor);
    }
    TS_RETURN_IF_ERROR(AddCallbacks(node, named));
    TS_ASSIGN_OR_RETURN(const FrontendCall call,
                        Binder(*node.spec, op, IdsOf(node.in), named)
                            .Bind(IdsOf(node.out), language_, unset_));
    const auto is_returned = [&](const Tensor* result) {
      return std::ranges::count(call.tensors, topology_.IndexOf(*result),
                                &TensorId::index) > 0;
    };
    // A result that the op's method does not return must be created first, and
    // is passed to the op as an attribute.
    for (const Tensor* result : node.out) {
      if (!is_returned(result)) Describe(*result, /*is_new=*/true);
    }
    calls_.push_back(call);
    for (const Tensor* result : node.out) {
      if (is_returned(result)) Describe(*result, /*is_new=*/false);
    }
    return absl::OkStatus();
  }

  // Adds the calls that define the op's callbacks, and enters the ids of their
  // tensors in `named`.
  absl::Status AddCallbacks(const Node& node,
                            std::map<std::string, TensorId>& named) {
    const auto describe = node.spec->binding.callback;
    if (describe == nullptr) return absl::OkStatus();
    for (const std::string name : {"forward", "backward"}) {
      const std::vector<Op> ops = describe(*node.op, name);
      if (ops.empty()) continue;
      FrontendCall callback{FrontendCall::Kind::kCallback, {{next_id_++}}};
      named[""] = named["@" + name] = callback.tensors[0];
      for (const Op& op : ops) {
        std::vector<TensorId> in;
        in.reserve(op.in.size());
        for (const std::string& operand : op.in)
          in.push_back(named.at(operand));
        const std::vector<TensorId> out = {named[op.out[0]] = {next_id_++}};
        TS_ASSIGN_OR_RETURN(
            callback.body.emplace_back(),
            Binder(*FindOpSpec(op.name), op, in, {}).Bind(out, language_, {}));
        callback.body.push_back(
            SetterCall(out[0], "set_data_type({})", op.compute));
        callback.tensors.push_back(out[0]);
      }
      calls_.push_back(std::move(callback));
    }
    return absl::OkStatus();
  }

  absl::Status AddSteps(const Node& node, DataType compute) {
    const std::vector<TensorId> inputs = IdsOf(node.in);
    auto next = inputs.begin();
    std::vector<TensorId> carried;
    for (const std::string& step : node.spec->binding.steps) {
      const OpSpec& spec = *FindOpSpec(step);
      if (!carried.empty())
        calls_.push_back(SetterCall(carried[0], "set_data_type({})", compute));
      std::vector<TensorId> in = carried;
      while (std::ssize(in) < spec.inputs) in.push_back(*next++);
      carried = next == inputs.end() ? IdsOf(node.out)
                                     : std::vector<TensorId>{{next_id_++}};
      TS_ASSIGN_OR_RETURN(calls_.emplace_back(),
                          Binder(spec, {.compute = compute}, in, {})
                              .Bind(carried, language_, unset_));
    }
    Describe(*node.out[0], /*is_new=*/false);
    return absl::OkStatus();
  }

  const Topology& topology_;
  Language language_;
  const std::vector<Field>& unset_;
  int next_id_;
  std::vector<FrontendCall> calls_;
};

}  // namespace

std::string Expression::Fill(
    absl::FunctionRef<std::string(size_t)> write) const {
  const std::vector<absl::string_view> parts = absl::StrSplit(code, "{}");
  std::string text(parts[0]);
  for (size_t i = 1; i < parts.size(); ++i)
    absl::StrAppend(&text, write(i - 1), parts[i]);
  return text;
}

absl::StatusOr<std::vector<FrontendCall>> CallsOf(
    const Topology& topology, Language language,
    const std::vector<Field>& unset) {
  return CallLister(topology, language, unset).List();
}

FrontendCall SampleCall(const OpSpec& op) {
  const std::vector<TensorId> in(std::max(op.inputs, 1));
  FrontendCall call =
      Binder(op, {}, in, {})
          .Bind(std::vector<TensorId>(op.outputs), Language::kCpp, {})
          .value();
  for (const AttributeSpec& attribute : op.attributes) {
    if (attribute.binding.cpp.empty()) continue;
    for (const std::string& choice : attribute.choices.empty()
                                         ? std::vector<std::string>(1)
                                         : attribute.choices) {
      call.setters.push_back(
          Binder(op, {.attributes = {{attribute.name, choice}}}, in, {})
              .Expand(attribute.binding.cpp));
      call.setters.back().since = attribute.binding.since;
    }
  }
  return call;
}

FrontendCall SampleTensorCall() {
  FrontendCall call{FrontendCall::Kind::kSetTensor,
                    {},
                    TensorSetters({.alignment = 1,
                                   .by_value = true,
                                   .ragged_multiplier = 2,
                                   .vector_count = 2,
                                   .reordering = Reordering::kTiles128x4},
                                  0, Role::kVirtual, Language::kCpp, {})};
  call.setters.push_back({"set_ragged_offset({})", {TensorId()}});
  return call;
}

std::string CudnnTypeName(DataType type) {
  return absl::AsciiStrToUpper(SpellingsOf(type)[1]);
}

}  // namespace tensorsift::cudnn
