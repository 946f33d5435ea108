// Prints the descriptors and the calls of legacy plans as C++, with variables
// that are named after the graph's tensors.

#include "fuzz/reproducer/legacy_calls.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/substitute.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/legacy/plan.h"
#include "fuzz/reproducer/dialect.h"
#include "oracle/bound.h"
#include "oracle/inputs.h"
#include "oracle/portable/number_bits.h"

namespace tensorsift::reproducer {

namespace {

absl::StatusOr<std::vector<legacy::Plan>> ChooseLegacyPlans(
    const Case& test_case) {
  constexpr size_t kTriedIfInvalid = 3;
  const Topology topology(test_case.graph);
  const MaybeViolation violation = FindViolation(topology);
  if (violation && !violation->visible_to_library)
    return absl::InvalidArgumentError(violation->ToString());
  TS_ASSIGN_OR_RETURN(std::vector<legacy::Plan> plans,
                      legacy::PlansOf(topology));
  const auto named =
      std::ranges::find(plans, test_case.run.plan, &legacy::Plan::name);
  if (named != plans.end()) return std::vector{*named};
  if (violation) {
    plans.resize(std::min(plans.size(), kTriedIfInvalid));
    return plans;
  }
  std::set<std::string> algorithms;
  std::erase_if(plans, [&](const legacy::Plan& plan) {
    return plan.numerics.fft || plan.numerics.winograd ||
           !algorithms.insert(plan.name.substr(0, plan.name.find('_'))).second;
  });
  return plans;
}

// Whether the tensors of an invalid graph stay well inside the buffers of zeros
// that the template gives them, however cuDNN reads their sizes and strides.
bool FitsBuffersOfZeros(const Graph& graph) {
  return std::ranges::all_of(graph.tensors, [](const Tensor& tensor) {
    constexpr double kMostElements = 1 << 21;
    double elements = 1;
    double span = 0;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      const double size = std::abs(static_cast<double>(tensor.dim[axis]));
      elements *= std::max(size, 1.0);
      span += size * std::abs(static_cast<double>(tensor.stride[axis]));
    }
    return elements + span <= kMostElements;
  });
}

// Returns the value of each tensor that is passed by value, by its index.
std::map<int, double> ScalarsOf(const Topology& topology,
                                const DataSpec& data) {
  const std::vector<oracle::InputRecipe> recipes =
      FindViolation(topology) ? std::vector<oracle::InputRecipe>()
                              : oracle::MakeRecipes(topology, data);
  std::map<int, double> scalars;
  for (const Tensor& tensor : topology.graph().tensors) {
    if (!tensor.by_value) continue;
    const int index = topology.IndexOf(tensor);
    const double listed = tensor.values.empty() ? 0 : tensor.values[0];
    scalars[index] = oracle::Settled(
        recipes.empty() ? listed : recipes[index].At(0), tensor.type);
  }
  return scalars;
}

// Prints one plan. Each variable is declared just before its first use.
class LegacyPlanPrinter {
 public:
  // The printer turns on the sections of the helpers that the plan uses.
  LegacyPlanPrinter(const Topology& topology, const legacy::Plan& plan,
                    const std::map<int, double>& scalars,
                    TemplateData& sections)
      : topology_(topology),
        plan_(plan),
        scalars_(scalars),
        sections_(sections) {}

  TemplateData Describe() {
    PrintCalls(plan_.set_up, set_up_);
    (*this)(legacy::Handle());
    for (const auto* calls : {&plan_.copy_in, &plan_.calls, &plan_.copy_out})
      PrintCalls(*calls, launch_);
    Statements spaces;
    for (const Space space : asked_)
      spaces.push_back(absl::Substitute("{$0, $1, $2_bytes}", UidOfSpace(space),
                                        Quoted(Name(space)),
                                        VariableOf(space)));
    return {{"name", Quoted(plan_.name)},
            {"set_up", set_up_},
            {"spaces", ListOf(spaces)},
            {"addresses", addresses_},
            {"launch", launch_}};
  }

  // These return the expression for each kind of argument.

  std::string operator()(legacy::Null /*unused*/) const { return "nullptr"; }
  std::string operator()(int64_t integer) const {
    return absl::StrCat(integer);
  }
  std::string operator()(const legacy::Constant& constant) const {
    return constant.name;
  }

  // The calls before the first one that needs a handle also run without a GPU.
  std::string operator()(legacy::Handle /*unused*/) {
    return Declare("handle", "handle", "const cudnnHandle_t $0 = OpenGpu();",
                   set_up_);
  }

  std::string operator()(legacy::Descriptor descriptor) {
    const legacy::DescriptorSpec& spec = plan_.descriptors[descriptor.index];
    // Only the states of an RNN have a tensor's descriptor and no tensor.
    const std::string kind =
        spec.kind == "Tensor" ? "state" : absl::AsciiStrToLower(spec.kind);
    return Declare(absl::StrCat("descriptor ", descriptor.index),
                   (spec.tensor < 0 ? kind : StemOf(spec.tensor)) + "_desc",
                   absl::StrCat("const auto $0 = Create(cudnnCreate", spec.kind,
                                "Descriptor);"),
                   set_up_);
  }

  std::string operator()(const legacy::Address& address) {
    // An overwritten input lies in the buffer of its output.
    const std::vector<Tensor>& tensors = topology_.graph().tensors;
    int owner = address.tensor;
    for (const Tensor& output : tensors) {
      if (topology_.OverwrittenBy(output) == &tensors[address.tensor])
        owner = topology_.IndexOf(output);
    }
    const std::string name = Declare(
        absl::StrCat("data ", address.tensor), StemOf(address.tensor) + "_data",
        absl::StrCat("void* const $0 = at[", cudnn::UidOf(owner), "];"),
        addresses_);
    return address.byte_offset == 0 ? name
                                    : absl::StrCat("static_cast<char*>(", name,
                                                   ") + ", address.byte_offset);
  }

  std::string operator()(const legacy::Real& real) {
    using enum legacy::Real::As;
    const double value =
        real.tensor < 0 ? real.value : scalars_.at(real.tensor);
    if (real.as != kNumber) sections_["Pointer"] = true;
    if (real.as == kHalf)
      return absl::StrFormat("Pointer<uint16_t>(0x%04x /* %g in f16 */)",
                             oracle::Encode(value, FormatOf(DataType::kF16)),
                             value);
    std::string number = Number(value);
    if (real.tensor >= 0)
      number = Declare(
          absl::StrCat("scalar ", real.tensor), StemOf(real.tensor) + "_scalar",
          absl::StrCat("const double $0 = ", number, ";"), set_up_);
    if (real.as == kNumber) return number;
    return absl::StrCat("Pointer<", real.as == kFloat ? "float" : "double",
                        ">(", number, ")");
  }

  std::string operator()(const legacy::SpaceArgument& argument) {
    using enum legacy::SpaceArgument::Part;
    const Space space = argument.space;
    const std::string name = VariableOf(space);
    std::string bytes = name + "_bytes";
    Declare(bytes, bytes, "size_t $0 = 0;", set_up_);
    if (argument.part == kAddress) {
      const bool holds_integers = space == Space::kLabels ||
                                  space == Space::kLabelLengths ||
                                  space == Space::kInputLengths;
      const char* declaration =
          holds_integers ? "int* const $$0 = static_cast<int*>(at[$0]);"
                         : "void* const $$0 = $1 == 0 ? nullptr : at[$0];";
      return Declare(name, name,
                     absl::Substitute(declaration, UidOfSpace(space), bytes),
                     addresses_);
    }
    if (argument.part == kBytes) return bytes;
    if (asked_.insert(space).second) return "&" + bytes;
    sections_["Largest"] = true;
    return absl::StrCat("Largest{", bytes, "}");
  }

  // A long list holds labels or lengths, and gets a variable.
  std::string operator()(const Dims& list) {
    const std::string items = Integers(list);
    if (std::ssize(list) <= kMaxRank)
      return absl::StrCat("Ints", items, ".data()");
    std::string name = "lengths";
    for (const Op& op : topology_.graph().ops) {
      for (const char* attribute :
           {"input_lengths", "label_lengths", "labels"}) {
        if (op.Get(attribute, Dims()) == list) name = attribute;
      }
    }
    return Declare(items, name + "_list",
                   absl::StrCat("const Ints $0 = ", items, ";"), set_up_) +
           ".data()";
  }

 private:
  static int UidOfSpace(Space space) { return -static_cast<int>(space); }
  static std::string VariableOf(Space space) {
    return absl::StrReplaceAll(Name(space), {{" ", "_"}, {"'", ""}});
  }

  // Returns the start of the names of a tensor's variables.
  std::string StemOf(int tensor) const {
    constexpr size_t kLongestStem = 32;
    std::string stem =
        topology_.graph().tensors[tensor].name.substr(0, kLongestStem);
    std::ranges::replace_if(
        stem, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
    return !stem.empty() && absl::ascii_isalpha(stem[0]) ? stem : "t" + stem;
  }

  // Returns the variable for the thing that `key` identifies. The first time,
  // that is `wish` with a number if it is taken, and `declaration` is appended
  // to `lines` with the variable in place of $0.
  std::string Declare(const std::string& key, const std::string& wish,
                      const std::string& declaration, Statements& lines) {
    const auto [variable, is_new] = variables_.emplace(key, wish);
    if (!is_new) return variable->second;
    for (int number = 2; !taken_.insert(variable->second).second; ++number)
      variable->second = absl::StrCat(wish, number);
    lines.push_back(absl::Substitute(declaration, variable->second));
    return variable->second;
  }

  void PrintCalls(std::span<const legacy::Call> calls, Statements& lines) {
    while (!calls.empty()) {
      const legacy::Call& call = calls.front();
      Statements arguments;
      for (const legacy::Argument& argument : call.arguments)
        arguments.push_back(std::visit(*this, argument));
      calls = calls.subspan(
          call.function == "CopyWeights" ? JoinCopies(calls, arguments) : 1);
      if (!call.function.starts_with("cudnn")) sections_[call.function] = true;
      Dialect dialect = CppDialect();
      dialect.list = "($0)";
      lines.push_back(absl::StrCat("CHECK(", call.function,
                                   ListOf(arguments, dialect), ");"));
    }
  }

  // A plan copies each gate of each pseudo-layer by itself, in the order of
  // their places in a tensor. The program's helper takes a range of each
  // instead. This puts the ranges of the first call's tensor into `arguments`,
  // and returns the number of calls that they stand for.
  static size_t JoinCopies(std::span<const legacy::Call> calls,
                           Statements& arguments) {
    constexpr size_t kLayer = 2;
    constexpr size_t kGate = 3;
    constexpr size_t kAddress = 7;
    const auto continues = [](const legacy::Call& call) {
      return call.function == "CopyWeights" &&
             std::get<legacy::Address>(call.arguments[kAddress]).byte_offset >
                 0;
    };
    size_t count = 1;
    while (count < calls.size() && continues(calls[count])) ++count;
    for (const size_t position : {kLayer, kGate})
      arguments[position] = absl::StrCat(
          "{", arguments[position], ", ",
          std::get<int64_t>(calls[count - 1].arguments[position]), "}");
    return count;
  }

  const Topology& topology_;
  const legacy::Plan& plan_;
  const std::map<int, double>& scalars_;
  TemplateData& sections_;
  std::map<std::string, std::string> variables_;
  std::set<std::string> taken_;
  std::set<Space> asked_;  // The spaces whose size a call has asked for.
  Statements set_up_;
  Statements addresses_;  // The declarations at the start of a launch.
  Statements launch_;
};

}  // namespace

absl::StatusOr<TemplateData> DescribeLegacyCalls(const Case& test_case) {
  TS_ASSIGN_OR_RETURN(const std::vector<legacy::Plan> plans,
                      ChooseLegacyPlans(test_case));
  const Topology topology(test_case.graph);
  const std::map<int, double> scalars = ScalarsOf(topology, test_case.data);
  TemplateData data = {{"tensor_count", test_case.graph.tensors.size()},
                       {"fits_zeros", FitsBuffersOfZeros(test_case.graph)}};
  for (const legacy::Plan& plan : plans) {
    const TemplateData printed =
        LegacyPlanPrinter(topology, plan, scalars, data).Describe();
    data["legacy_plans"].push_back(printed);
  }
  data["on_stream"] =
      data.contains("WriteIntegers") || data.contains("CopyWeights");
  return data;
}

Numerics LegacyNumerics(const Case& test_case) {
  Numerics widest;
  for (const legacy::Plan& plan :
       ChooseLegacyPlans(test_case).value_or(std::vector<legacy::Plan>())) {
    // Plans of several algorithms differ in none of their notes but this one.
    const bool varies =
        widest.nondeterministic || plan.numerics.nondeterministic;
    widest = plan.numerics;
    widest.nondeterministic = varies;
  }
  return widest;
}

}  // namespace tensorsift::reproducer
