// Stands in for cudnn-frontend, so that a C++ reproducer compiles in seconds
// and runs without a GPU. The plan's execution is a function of mock_gpu.py.

#ifndef TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_CUDNN_FRONTEND_H_
#define TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_CUDNN_FRONTEND_H_

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "mock_cuda.h"

#define CUDNN_FRONTEND_VERSION 0

namespace cudnn_frontend {

enum class NumericalNote_t {
  TENSOR_CORE,
  DOWN_CONVERT_INPUTS,
  REDUCED_PRECISION_REDUCTION,
  FFT,
  WINOGRAD
};
enum class HeurMode_t { A, B, FALLBACK };

struct error_t {
  bool is_good() const { return true; }
  bool is_bad() const { return false; }
  std::string get_message() const { return ""; }
};

namespace graph {

// Offers one plan, eng0, for any graph. It has no methods that describe a
// graph.
struct Graph {
  error_t validate() { return {}; }
  error_t build_operation_graph(cudnnHandle_t) { return {}; }
  error_t create_execution_plans(const std::vector<HeurMode_t>&) { return {}; }
  Graph& deselect_numeric_notes(const std::vector<NumericalNote_t>&) {
    return *this;
  }
  error_t check_support() { return {}; }
  int64_t get_execution_plan_count() { return 1; }
  error_t get_plan_name_at_index(int64_t, std::string& name) {
    name = "eng0";
    return {};
  }
  error_t build_plan_at_index(int64_t) { return {}; }
  int64_t get_workspace_size_plan_at_index(int64_t) { return 100; }
  error_t execute_plan_at_index(
      cudnnHandle_t, const std::unordered_map<int64_t, void*>& pointers, void*,
      int64_t) {
    const std::vector<std::pair<int64_t, void*>> pairs(pointers.begin(),
                                                       pointers.end());
    using Execute = int (*)(const void*, size_t);
    reinterpret_cast<Execute>(find_mock_function("execute"))(pairs.data(),
                                                             pairs.size());
    return {};
  }
};

}  // namespace graph
}  // namespace cudnn_frontend

#endif  // TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_CUDNN_FRONTEND_H_
