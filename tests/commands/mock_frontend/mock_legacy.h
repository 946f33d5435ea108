// Passes cuDNN's legacy calls on to mock_legacy.py. A test defines each
// function that its reproducers call as a macro for MockCall.

#ifndef TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_MOCK_LEGACY_H_
#define TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_MOCK_LEGACY_H_

#include <cstdint>
#include <type_traits>

#include "mock_cuda.h"

// Returns the argument as a machine word. A real number becomes a double's
// bits.
template <typename T>
uint64_t AsWord(T&& argument) {
  using Type = std::decay_t<T>;
  uint64_t word = 0;
  if constexpr (std::is_class_v<Type>) {
    word = AsWord(static_cast<size_t*>(argument));
  } else if constexpr (std::is_floating_point_v<Type>) {
    const double real = argument;
    std::memcpy(&word, &real, sizeof(word));
  } else if constexpr (std::is_pointer_v<Type>) {
    word = reinterpret_cast<uintptr_t>(argument);
  } else if constexpr (!std::is_null_pointer_v<Type>) {
    word = argument;
  }
  return word;
}

template <typename... Arguments>
cudnnStatus_t MockCall(const char* function, Arguments&&... arguments) {
  const uint64_t words[] = {AsWord(arguments)...};
  using Call = cudnnStatus_t (*)(const char*, const uint64_t*);
  return reinterpret_cast<Call>(find_mock_function("call"))(function, words);
}

extern "C" const char* cudnnGetErrorString(cudnnStatus_t) { return "an error"; }

#endif  // TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_MOCK_LEGACY_H_
