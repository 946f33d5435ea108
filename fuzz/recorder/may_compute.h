// Tells the functions of cuDNN that compute from those that only prepare.

#ifndef TENSORSIFT_FUZZ_RECORDER_MAY_COMPUTE_H_
#define TENSORSIFT_FUZZ_RECORDER_MAY_COMPUTE_H_

#include <string_view>

namespace tensorsift::recorder {

// Whether a function of cuDNN may compute something without a graph. Any
// function that is not known to be harmless counts, so that functions which a
// later cuDNN adds are not missed.
inline bool MayCompute(std::string_view function) {
  if (function == "cudnnSetTensor") return true;
  if (function.starts_with("cudnn")) function.remove_prefix(5);
  for (const char* start :
       {"Backend", "Build", "Create", "Derive", "Destroy", "Find",
        "GraphLibrary", "Init", "Make", "Query", "Restore"}) {
    if (function.starts_with(start)) return false;
  }
  return function.find("Get") == std::string_view::npos &&
         function.find("Set") == std::string_view::npos &&
         !function.ends_with("VersionCheck");
}

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_MAY_COMPUTE_H_
