// The printing that C++ and Python reproducers have in common: literals,
// variables' names and the arguments of calls.

#include "fuzz/reproducer/dialect.h"

#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>
#include <nlohmann/json.hpp>

#include "engine/graph/status_macros.h"

namespace tensorsift::reproducer {

namespace {

// Prints each type of argument that the frontend's calls take.
struct ArgumentText {
  const Dialect& dialect;

  std::string operator()(bool flag) const { return dialect.booleans[flag]; }
  std::string operator()(int64_t integer) const {
    // C++ has no literal for INT64_MIN.
    return integer == INT64_MIN ? absl::StrCat(integer + 1, " - 1")
                                : absl::StrCat(integer);
  }
  std::string operator()(double real) const {
    return absl::Substitute(dialect.real, Real(real));
  }
  std::string operator()(const std::string& text) const { return Quoted(text); }
  std::string operator()(DataType type) const {
    return absl::Substitute(dialect.type, cudnn::CudnnTypeName(type));
  }
  std::string operator()(cudnn::TensorId tensor) const {
    if (tensor.index < 0) return dialect.null;
    return dialect.variables == nullptr ? Variable(tensor)
                                        : dialect.variables->at(tensor.index);
  }
  std::string operator()(cudnn::CallbackId callback) const {
    return Variable(callback);
  }
  template <typename T>
  std::string operator()(const std::vector<T>& list) const {
    if constexpr (std::is_integral_v<T>) {
      return absl::Substitute(dialect.integers,
                              Items(Dims(list.begin(), list.end())),
                              8 * sizeof(T));
    } else {
      return absl::Substitute(dialect.list, Items(list));
    }
  }

  template <typename T>
  std::string Items(const std::vector<T>& list) const {
    return absl::StrJoin(list, ", ", [this](std::string* out, const T& item) {
      if constexpr (std::is_same_v<T, Dims>) {
        out->append(absl::Substitute(dialect.range, Items(item)));
      } else {
        out->append((*this)(item));
      }
    });
  }
};

}  // namespace

absl::StatusOr<std::string> WriteGraph(const Topology& topology,
                                       const Dialect& dialect) {
  TS_ASSIGN_OR_RETURN(
      const std::vector<cudnn::FrontendCall> calls,
      cudnn::CallsOf(topology, dialect.language, topology.graph().usage.unset));
  Statements statements;
  for (const cudnn::FrontendCall& call : calls)
    std::ranges::move(dialect.write_call(call), std::back_inserter(statements));
  return dialect.indent +
         absl::StrJoin(statements, absl::StrCat("\n", dialect.indent));
}

std::string Number(double value, const Dialect& dialect) {
  if (std::isnan(value)) return dialect.nan;
  if (std::isinf(value))
    return absl::StrCat(value < 0 ? "-" : "", dialect.infinity);
  return value == std::trunc(value) && std::abs(value) < 1e9 &&
                 (value != 0 || !std::signbit(value))
             ? absl::StrCat(static_cast<int64_t>(value))
             : Real(value);
}

std::string ListOf(const Statements& items, const Dialect& dialect) {
  constexpr size_t kWidth = 130;
  std::string text;
  size_t line_start = 0;
  for (const std::string& item : items) {
    if (&item != items.data()) {
      // WrapPython breaks the lines of Python.
      const bool is_full = dialect.language == cudnn::Language::kCpp &&
                           text.size() - line_start + item.size() > kWidth;
      if (is_full) line_start = text.size();
      text += is_full ? ",\n            " : ", ";
    }
    text += item;
  }
  return absl::Substitute(dialect.list, text);
}

std::string Numbers(const std::vector<double>& values, const Dialect& dialect) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (double value : values) items.push_back(Number(value, dialect));
  return ListOf(items, dialect);
}

std::string Integers(const Dims& values, const Dialect& dialect) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (int64_t value : values) items.push_back(absl::StrCat(value));
  return ListOf(items, dialect);
}

std::string Quoted(absl::string_view text) {
  std::string quoted = "\"";
  for (char letter : text) {
    // A '?' could start a trigraph in C++.
    const bool plain = absl::ascii_isprint(letter) && letter != '"' &&
                       letter != '\\' && letter != '?';
    quoted += plain ? std::string(1, letter)
                    : absl::StrFormat("\\%03o", static_cast<uint8_t>(letter));
  }
  return quoted + "\"";
}

std::string Real(double value) { return nlohmann::json(value).dump(); }

std::string Variable(cudnn::TensorId tensor) {
  return absl::StrCat("t", tensor.index);
}

std::string Variable(const Tensor& tensor, const Topology& topology) {
  return Variable(cudnn::TensorId{topology.IndexOf(tensor)});
}

std::string Variable(cudnn::CallbackId callback) {
  return absl::StrCat("modify", callback.index);
}

std::string VariablesOf(const cudnn::FrontendCall& callback) {
  return absl::StrJoin(callback.tensors.begin() + 1, callback.tensors.end(),
                       ", ", [](std::string* out, cudnn::TensorId tensor) {
                         out->append(Variable(tensor));
                       });
}

std::string Print(const cudnn::Expression& expression, const Dialect& dialect) {
  return expression.Fill([&](size_t i) {
    return std::visit(ArgumentText{dialect}, expression.arguments[i]);
  });
}

}  // namespace tensorsift::reproducer
