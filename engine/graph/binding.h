// How an op is spelled in cudnn-frontend's C++ and Python and in the two logs.
// The executor, both reproducers and `import` all work from these bindings.
//
// A C++ or Python spelling is source text, with placeholders in braces:
//   {0}, {1}      an input
//   {inputs}      all of the inputs, with commas between them
//   {list}        all of the inputs, as one list
//   {NAME}        an attribute. A choice is in upper case, and an absent tensor
//                 is null
//   {NAME:int32}  a list of 32-bit integers
//   {A:B}         lists as ranges: pairs in C++, and slices in Python
//   {@NAME}       the function that OpBinding::callback makes of this name
//   {1, 2}        literal text: braces around a comma are no placeholder
//
// A log's spelling is a list of words, each of which matches a logged item:
//   KEY           a key, or a port (the log's name for an operand)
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

// How one attribute is set in the frontend's C++ and Python, and how it appears
// in each log. If `cpp` or `python` is empty, either another call's placeholder
// passes the attribute, or that language cannot set it and using it there is an
// error.
struct AttributeBinding {
  std::string cpp;     // A call to a setter of the op's attributes class.
  std::string python;  // A keyword argument.
  std::string frontend_log;
  std::string backend_log;
  int since = 0;  // Needs cudnn-frontend 1.N for this N, or later.
};

// A C++ setter call and a Python keyword argument that an op always gets,
// without any attribute asking for them.
struct FixedSetter {
  std::string cpp;
  std::string python;
  // If the op has the attribute of this name, the setter is omitted. May be
  // empty.
  std::string unless;
};

// How an op appears in the frontend's log or in cuDNN's backend log. Each field
// is a list of words with spaces between them.
struct LogBinding {
  std::string tags;  // The op's names in that log.
  // The log's names for the op's inputs and then its outputs. A|B accepts
  // either name.
  std::string ports;
  // Words that must be logged. They distinguish ops that share a tag.
  std::string required;
  // Words that `import` skips, because they add no information.
  std::string ignored;
};

// An op that `import` has just read from a log, as OpBinding::finish_import
// receives it.
struct ImportedOp {
  Op& op;
  Graph& graph;
  // The keys and ports of the logged op, with their values as JSON text.
  const std::map<std::string, std::string>& logged;
  // Collects a sentence for each assumption that was made where the log is
  // silent.
  std::set<std::string>& assumed;
  // The same for the contents of tensors, such as lengths, which `capture` can
  // read from the running program.
  std::set<std::string>& assumed_values;
};

// How one op is added to a graph in the frontend's C++ and Python, and how it
// appears in each log.
struct OpBinding {
  // The frontend's attributes class: "SDPA" for SDPA_attributes.
  std::string attributes_class;
  // The frontend Graph's method that adds the op, with its positional
  // arguments. `python` is empty if Python has no such method.
  std::string cpp;
  std::string python;
  std::vector<FixedSetter> setters;
  LogBinding frontend_log;
  LogBinding backend_log;

  // The tensors that the method returns, in order, each as a position in
  // Op::out or the name of a result attribute. If the list is empty, the method
  // returns the outputs and then each optional result that is not passed to a
  // setter.
  std::vector<std::string> returns;
  // Whether the Python method takes a compute type.
  bool python_sets_compute = true;
  // Whether the frontend can infer the shape of the op's result.
  bool infers_shape = true;
  // For an op that cuDNN lacks, the names of the ops that compute it. Each step
  // takes the result of the step before, and then the next unused input.
  std::vector<std::string> steps;
  // Writes into a copy of the op the default values that the frontend would not
  // supply itself. May be null.
  void (*set_defaults)(const Node&, Op&) = nullptr;
  // Normalises an imported op so that equivalent logs give equal attributes,
  // and records any assumptions. May be null.
  void (*finish_import)(const ImportedOp&) = nullptr;
  int since = 0;  // Needs cudnn-frontend 1.N for this N, or later.
  // Returns the body of the named callback, such as attention's score modifier,
  // as pointwise ops. The frontend calls the callback with one tensor, which
  // the ops name "". The ops may also read the main op's optional inputs, by
  // attribute name, and the results of an earlier callback. The callback
  // returns the last op's result.
  std::vector<Op> (*callback)(const Op&, const std::string& name) = nullptr;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_BINDING_H_
