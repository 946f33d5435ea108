// Declares the functions that write_dispatch generates from the ops' bindings,
// and the conversions that those functions use.

#ifndef TENSORSIFT_ENGINE_CUDNN_DISPATCH_H_
#define TENSORSIFT_ENGINE_CUDNN_DISPATCH_H_

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "engine/cudnn/calls.h"
#include "engine/cudnn/frontend.h"

namespace tensorsift::cudnn {

using FeTensor = std::shared_ptr<fe::graph::Tensor_attributes>;

using FeCallback =
    std::function<FeTensor(std::shared_ptr<fe::graph::Graph>, FeTensor)>;

// Holds the frontend's tensors by their ids, and converts a call's arguments to
// the frontend's types. Copies share the tensors, because a callback needs them
// long after it was created.
class FeTensors {
 public:
  // Returns a null tensor for the id of no tensor, and for a result that an op
  // did not return.
  FeTensor& Convert(TensorId id) { return (*tensors_)[id.index]; }
  FeCallback& Convert(CallbackId id) { return callbacks_[id.index]; }
  std::vector<FeTensor> Convert(const std::vector<TensorId>& ids);
  static fe::DataType_t Convert(DataType type);
  static std::vector<std::pair<int64_t, int64_t>> Convert(const Ranges& ranges);
  static float Convert(double real) { return static_cast<float>(real); }
  template <typename T>
  static T Convert(const T& value) {
    return value;
  }

  void Take(const std::vector<TensorId>& ids, const FeTensor& result) {
    Convert(ids[0]) = result;
  }
  template <size_t kCount>
  void Take(const std::vector<TensorId>& ids,
            const std::array<FeTensor, kCount>& results) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (ids[i].index >= 0) Convert(ids[i]) = results.at(i);
    }
  }

 private:
  std::shared_ptr<std::map<int, FeTensor>> tensors_ =
      std::make_shared<std::map<int, FeTensor>>();
  std::map<int, FeCallback> callbacks_;
};

void SetTensor(const FrontendCall& call, FeTensors& tensors,
               fe::graph::Tensor_attributes& attributes);
template <Family>
void AddOp(const FrontendCall& call, FeTensors& tensors,
           fe::graph::Graph& graph);

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_DISPATCH_H_
