// Random numbers and hashes that are the same on every host and in every run.

#ifndef TENSORSIFT_ORACLE_RANDOM_H_
#define TENSORSIFT_ORACLE_RANDOM_H_

#include <cstdint>

#include <absl/strings/string_view.h>

#include "oracle/portable/split_mix.h"  // IWYU pragma: export

namespace tensorsift::oracle {

// Returns the 64-bit FNV-1a hash of the text.
inline uint64_t StableHash(absl::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (char letter : text)
    hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  return hash;
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_RANDOM_H_
