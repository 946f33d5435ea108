// Corrupts a serialized graph or plan in a way that a seed determines.
// Reproducers hold the text of these functions, so the functions may use only
// the standard library.

#ifndef TENSORSIFT_ENGINE_CUDNN_DAMAGE_H_
#define TENSORSIFT_ENGINE_CUDNN_DAMAGE_H_

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <random>
#include <vector>

namespace tensorsift::cudnn {

// Returns the JSON with one value, at any depth, replaced or removed.
template <typename Json>
Json DamagedJson(Json json, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Json*> containers = {&json};
  for (size_t i = 0; i < containers.size(); ++i) {
    for (Json& item : *containers[i]) {
      if (item.is_structured() && !item.empty()) containers.push_back(&item);
    }
  }
  Json& container = *containers[random() % containers.size()];
  const auto place = std::next(container.begin(), random() % container.size());
  const std::vector<Json> replacements = {
      nullptr,          0, -1, INT32_MAX, "", Json::array(), Json::object(),
      container.front()};
  const size_t choice = random() % (replacements.size() + 3);
  if (choice < replacements.size()) {
    *place = replacements[choice];
  } else {
    container.erase(place);
  }
  return json;
}

// Returns the bytes cut short, with one bit flipped, or with up to 16 zeroed.
// Half of the time the damage is within 2 KiB of an end, because the middle of
// a serialized plan is mostly a kernel's machine code.
inline std::vector<uint8_t> DamagedBytes(std::vector<uint8_t> bytes,
                                         unsigned seed) {
  std::mt19937 random(seed);
  size_t at = random() % bytes.size();
  const size_t region = random() % 4;
  if (region < 2) at %= 2048;
  if (region == 0) at = bytes.size() - 1 - at;
  const size_t kind = random() % 8;
  if (kind == 0) {
    bytes.resize(at);
  } else if (kind == 1) {
    std::fill_n(&bytes[at], std::min<size_t>(bytes.size() - at, 16), 0);
  } else {
    bytes[at] ^= 1U << random() % 8;
  }
  return bytes;
}

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_DAMAGE_H_
