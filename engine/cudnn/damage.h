// Damage to a serialized graph or plan, drawn from a seed. A reproducer holds
// the text of these functions, so they use nothing of this project.

#ifndef TENSORSIFT_ENGINE_CUDNN_DAMAGE_H_
#define TENSORSIFT_ENGINE_CUDNN_DAMAGE_H_

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <random>
#include <vector>

namespace tensorsift {

// Changes or removes one value, at any depth.
template <typename Json>
Json DamagedJson(Json json, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Json*> holders = {&json};
  for (size_t i = 0; i < holders.size(); ++i) {
    for (Json& item : *holders[i]) {
      if (item.is_structured() && !item.empty()) holders.push_back(&item);
    }
  }
  Json& holder = *holders[random() % holders.size()];
  const auto place = std::next(holder.begin(), random() % holder.size());
  const std::vector<Json> others = {
      nullptr,       0, -1, INT32_MAX, "", Json::array(), Json::object(),
      holder.front()};
  const size_t choice = random() % (others.size() + 3);
  if (choice < others.size()) {
    *place = others[choice];
  } else {
    holder.erase(place);
  }
  return json;
}

// Cuts the bytes short, flips a bit, or zeroes a few. Half of the damage is
// near the ends, as the middle is mostly a kernel.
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

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_DAMAGE_H_
