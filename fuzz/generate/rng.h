// The source of all random choices in generators and mutators.

#ifndef TENSORSIFT_FUZZ_GENERATE_RNG_H_
#define TENSORSIFT_FUZZ_GENERATE_RNG_H_

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

#include <absl/functional/function_ref.h>

#include "engine/graph/enum_names.h"
#include "oracle/random.h"

namespace tensorsift::generate {

// One of the choices of Rng::Draw. Weights are relative, and need not sum to 1.
template <typename T>
struct Weighted {
  double weight;
  T value;
};

// Makes random choices that a seed determines on every host. The distributions
// of <random> differ between standard libraries.
class Rng {
 public:
  explicit Rng(uint64_t seed) : stream_(seed) {}

  // Returns true with the given probability.
  bool Chance(double probability) { return stream_.Unit() < probability; }
  // Returns a number from 0 to count - 1.
  int Below(size_t count) {
    return static_cast<int>(stream_.Below(static_cast<int64_t>(count)));
  }
  // Returns a number from `low` to `high`, both included.
  int64_t Between(int64_t low, int64_t high) {
    return low + stream_.Below(high - low + 1);
  }
  // Like Between, but log-uniform: 10 to 20 is as likely as 100 to 200.
  int64_t LogBetween(int64_t low, int64_t high) {
    const double ratio =
        static_cast<double>(high + 1) / static_cast<double>(low);
    return static_cast<int64_t>(static_cast<double>(low) *
                                std::pow(ratio, stream_.Unit()));
  }

  // Returns a reference to a random element of the container.
  template <typename List>
  auto& Among(List& list) {
    return list[Below(std::size(list))];
  }
  // Returns any of the enum's values.
  template <typename Enum>
  Enum Any() {
    return static_cast<Enum>(Below(kEnumNames<Enum>.size()));
  }
  // Returns one of the listed values. Repeat a value to make it more likely.
  template <typename T>
  T Pick(std::initializer_list<T> list) {
    return list.begin()[Below(list.size())];
  }

  // Returns one of the values, each with a chance in proportion to its weight.
  template <typename T>
  T Draw(std::initializer_list<Weighted<T>> choices) {
    double total = 0;
    for (const auto& choice : choices) total += choice.weight;
    double left = stream_.Unit() * total;
    for (const auto& choice : choices) {
      left -= choice.weight;
      if (left < 0) return choice.value;
    }
    return choices.begin()->value;
  }

  // Runs one of the actions, each with a chance in proportion to its weight.
  void RunOneOf(
      std::initializer_list<Weighted<absl::FunctionRef<void()>>> actions) {
    Draw(actions)();
  }

  // Runs one of the actions, each with the same chance.
  void RunAnyOf(std::initializer_list<absl::FunctionRef<void()>> actions) {
    Pick(actions)();
  }

  template <typename List>
  void Shuffle(List& list) {
    for (size_t i = list.size(); i > 1; --i)
      std::swap(list[i - 1], list[Below(i)]);
  }

 private:
  oracle::SplitMix stream_;
};

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_RNG_H_
