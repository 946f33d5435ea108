// Cases and fake workers that several unit tests share.

#ifndef TENSORSIFT_TESTS_UNIT_HELPERS_H_
#define TENSORSIFT_TESTS_UNIT_HELPERS_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/layout.h"
#include "fuzz/system/files.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

inline sys::Path CorpusFolder() {
  return sys::InstallationFolder() / "share/tensorsift/corpus";
}

// Returns the corpus case with this name. It aborts the test program if the
// file is missing or malformed.
inline Case CorpusCase(const std::string& name) {
  return ParseCase(sys::ReadFile(CorpusFolder() / (name + ".json")).value())
      .value();
}

// Returns a case with one op from the inputs x0, x1, ... to the output y. All
// tensors are packed f32.
inline Case OneOp(Op op, const std::vector<Dims>& inputs, const Dims& output) {
  Case made;
  for (const Dims& dim : inputs) {
    op.in.push_back(absl::StrCat("x", op.in.size()));
    made.graph.tensors.push_back(
        {.name = op.in.back(), .dim = dim, .stride = PackedStrides(dim)});
  }
  made.graph.tensors.push_back({.name = "y",
                                .dim = output,
                                .stride = PackedStrides(output),
                                .output = true});
  op.out = {"y"};
  made.graph.ops = {std::move(op)};
  return made;
}

// Returns the options for the worker in tests/fake, which pretends to be cuDNN
// on a GPU and has the named fault.
inline worker::WorkerOptions FakeWorker(const std::string& fault,
                                        const sys::Path& state = {}) {
  return {.command = {sys::InstallationFolder() / "bin/fake_worker"},
          .variables = {{"FAKE_FAULT", fault}, {"FAKE_STATE", state}}};
}

// Makes the fake worker's plan eng1_k1=1 need so much workspace that it is
// checked as a large graph is, with its tensors kept on the fake GPU.
inline worker::WorkerOptions WithLargeWorkspace(worker::WorkerOptions fake) {
  fake.variables["FAKE_WORKSPACE"] = "3000000000";
  return fake;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_TESTS_UNIT_HELPERS_H_
