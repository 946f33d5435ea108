// The build step `write_dispatch FOLDER NAME...`. It prints the ops' bindings
// as the C++ that makes their calls, into FOLDER/NAME.cc for each family and
// for "tensor". The compiler thereby checks every binding against the frontend.

#include <algorithm>
#include <fstream>
#include <iostream>
#include <sstream>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/substitute.h>

#include "engine/cudnn/calls.h"
#include "engine/graph/family.h"

namespace tensorsift::cudnn {
namespace {

std::string Code(const Expression& expression, const char* variable) {
  return expression.Fill([&](size_t i) {
    return absl::Substitute("tensors.Convert(std::get<$0>($1.arguments[$2]))",
                            expression.arguments[i].index(), variable, i);
  });
}

// Opens an #if that leaves a call out for frontends before this minor version.
// The generated code then throws if a graph needs the call.
std::string IfFrontendAtLeast(int version) {
  return absl::StrCat("\n#if CUDNN_FRONTEND_MINOR_VERSION >= ", version, "\n");
}

std::string Setters(const FrontendCall& call) {
  std::string text = "  for (const Expression& setter : call.setters) {\n    ";
  for (const Expression& setter : call.setters) {
    // Overloaded setters have the same code, so they are told apart by the
    // types of their arguments.
    const bool is_overloaded =
        std::ranges::count(call.setters, setter.code, &Expression::code) > 1;
    absl::StrAppend(&text, IfFrontendAtLeast(setter.since),
                    "if (setter.code == \"", absl::CEscape(setter.code), "\"");
    for (size_t i = 0; is_overloaded && i < setter.arguments.size(); ++i)
      absl::SubstituteAndAppend(&text, " && setter.arguments[$0].index() == $1",
                                i, setter.arguments[i].index());
    absl::StrAppend(&text, ") attributes.", Code(setter, "setter"),
                    ";\n    else\n#endif\n");
  }
  return text +
         "throw std::invalid_argument(\"this frontend has no \" + "
         "setter.code);\n  }\n";
}

std::string Function(const std::string& name) {
  if (name == "tensor")
    return absl::StrCat(
        "void SetTensor(const FrontendCall& call, FeTensors& tensors, "
        "fe::graph::Tensor_attributes& attributes) {\n",
        Setters(SampleTensorCall()), "}\n");
  const Family family = FromName<Family>(name).value();
  std::string text = absl::Substitute(
      "template <>\nvoid AddOp<Family{$0}>([[maybe_unused]] const "
      "FrontendCall& call, [[maybe_unused]] FeTensors& tensors, "
      "[[maybe_unused]] fe::graph::Graph& graph) {\n",
      static_cast<int>(family));
  for (const OpSpec& op : AllOpSpecs()) {
    if (op.family != family || !op.binding.steps.empty() ||
        FamilyOf(family).is_legacy)
      continue;
    const FrontendCall call = SampleCall(op);
    std::string method = Code(call.method, "call.method");
    method.insert(method.size() - 1, ", attributes");
    // Without the braces, the frontend leaves some members uninitialized.
    absl::SubstituteAndAppend(
        &text,
        "$4if (call.op->name == \"$0\") {\n  fe::graph::$1_attributes "
        "attributes{};\n$2  return tensors.Take(call.tensors, "
        "graph.$3);\n}\n#endif\n",
        op.name, op.binding.attributes_class, Setters(call), method,
        IfFrontendAtLeast(op.binding.since));
  }
  return text +
         "throw std::invalid_argument(\"this frontend has no \" + "
         "call.op->name);\n}\n";
}

// Writes the file only if its text differs, so that an unchanged file is not
// compiled again.
bool Update(const std::string& path, const std::string& text) {
  std::ostringstream old;
  old << std::ifstream(path).rdbuf();
  return old.str() == text ||
         (std::ofstream(path) << text << std::flush).good();
}

}  // namespace
}  // namespace tensorsift::cudnn

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    const std::string path = absl::StrCat(argv[1], "/", argv[i], ".cc");
    if (tensorsift::cudnn::Update(
            path,
            absl::StrCat("#include \"engine/cudnn/dispatch.h\"\n\nnamespace "
                         "tensorsift::cudnn {\n",
                         tensorsift::cudnn::Function(argv[i]), "}\n")))
      continue;
    std::cerr << "cannot write " << path << "\n";
    return 1;
  }
}
