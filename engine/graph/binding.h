// How an op is spelled in cudnn-frontend's C++ and Python and in the two logs.
// The engine, both reproducers and `import` all work from this.
//
// Code is written as it is called, with placeholders in braces:
//   {0}, {1}      an input
//   {inputs}      all of the inputs, with commas between them
//   {list}        all of the inputs, as one list
//   {NAME}        an attribute. A choice is in upper case, and an absent tensor
//                 is null
//   {NAME:int32}  a list of 32-bit integers
//   {A:B}         lists as ranges: pairs in C++, and slices in Python
//   {@NAME}       the function that OpBinding::callback makes of this name
//   {1, 2}        itself: a comma marks braces that belong to the code
//
// A log's spelling is a list of words, each of which may be in the log:
//   KEY           a key or a port
//   KEY=VALUE     a key with this value. For a choice, {} stands for its name
//   KEY[N]        the Nth entry of each pair in a list
//   @PORT         a tensor whose one value is the attribute
//   &PORT         that tensor itself, unless it is passed by value

#ifndef TENSORSIFT_ENGINE_GRAPH_BINDING_H_
#define TENSORSIFT_ENGINE_GRAPH_BINDING_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace tensorsift {

struct Node;

// An empty `cpp` or `python` means that another call names the attribute, or
// else that the language cannot set it, which is an error.
struct AttributeBinding {
  std::string cpp;     // A setter of the op's attributes class.
  std::string python;  // A keyword argument.
  std::string frontend_log;
  std::string backend_log;
  int since = 0;  // The first frontend 1.N that has it.
};

// A setter and a keyword that no attribute asks for.
struct FixedSetter {
  std::string cpp;
  std::string python;
  std::string unless;  // An attribute that takes its place. May be empty.
};

struct LogBinding {
  std::string tags;      // The op's names there.
  std::string ports;     // Its inputs and then its outputs. A|B is either.
  std::string required;  // Words that tell it from other ops with its tag.
  std::string ignored;   // Words that say nothing that the rest does not.
};

// An op as `import` has read it.
struct ImportedOp {
  Op& op;
  Graph& graph;
  // The node's keys and ports, with their values as JSON.
  const std::map<std::string, std::string>& logged;
  // What the log did not say, and what was taken for it.
  std::set<std::string>& assumed;
};

struct OpBinding {
  std::string attributes_class;  // "SDPA" for SDPA_attributes.
  // The graph's method with its positional arguments. Python may have none.
  std::string cpp;
  std::string python;
  std::vector<FixedSetter> setters;
  LogBinding frontend_log;
  LogBinding backend_log;

  // What the method returns, as outputs' positions and attributes' names. If
  // empty: the outputs, and then the results that no setter is handed.
  std::vector<std::string> returns;
  bool python_sets_compute = true;
  // Whether the frontend can give the result its shape.
  bool infers_shape = true;
  // For an op that cuDNN lacks: ops that compute it. Each takes the result of
  // the one before, and then the next of the inputs.
  std::vector<std::string> steps;
  // Fills in the defaults that the frontend lacks. May be null.
  void (*set_defaults)(const Node&, Op&) = nullptr;
  // Gives an imported op its one spelling, and notes what is assumed. May be
  // null.
  void (*finish_import)(const ImportedOp&) = nullptr;
  int since = 0;  // The first frontend 1.N that has it.
  // The pointwise ops of a function that the frontend calls with one tensor,
  // which they name "". They may name the op's further inputs by attribute, and
  // the results of an earlier function's ops. The last result is returned.
  std::vector<Op> (*callback)(const Op&, const std::string& name) = nullptr;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_BINDING_H_
