// The libFuzzer target that tests tensorsift's own parser, validator and oracle
// under ASan and UBSan.

#include <cstdlib>
#include <iostream>

#include "fuzz/targets/self_check.h"
#include "fuzz/targets/session.h"

namespace tensorsift::targets {

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Session::Get().RunSelfCheck([&] {
    if (const absl::Status status = CheckOwnCode(AsText(data, size));
        !status.ok()) {
      std::cerr << "tensorsift: " << status.message() << "\n";
      std::abort();
    }
  });
  return 0;
}

// Half of the mutations are libFuzzer's own on bytes, because the parser must
// also meet text that no generator would write.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t max_size, unsigned seed) {
  return seed % 2 == 0 ? LLVMFuzzerMutate(data, size, max_size)
                       : MutateCase(data, size, max_size, seed);
}

}  // namespace tensorsift::targets
