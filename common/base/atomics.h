// Access to words that other threads, other processes or a signal handler may change.
#pragma once

#include <cstdint>
#include <type_traits>

#include "common/base/arch/arch.h"

namespace callcap {

template <class T>
T load(const T& word) {
  if constexpr (sizeof(T) > sizeof(void*)) {
    // In halves, because a locked instruction is slow and would write to the word.
    const auto* halves = reinterpret_cast<const volatile uint32_t*>(&word);
    for (;;) {
      const uint32_t high = halves[1];
      const uint32_t low = halves[0];
      if (high == halves[1]) return uint64_t{high} << 32U | low;
    }
  } else {
    // With less, AArch64 could do it before an earlier exchange.
    T value;
    __atomic_load(&word, &value, __ATOMIC_SEQ_CST);
    return value;
  }
}

// Leaves the value that it found in `expected`.
template <class T>
bool compare_exchange(T& word, T& expected, std::type_identity_t<T> desired) {
  return arch::compare_exchange(word, expected, desired);
}

template <class T>
bool replace(T& word, std::type_identity_t<T> expected, std::type_identity_t<T> desired) {
  return compare_exchange(word, expected, desired);
}

template <class T>
T exchange(T& word, std::type_identity_t<T> desired) {
  T found = load(word);
  while (!compare_exchange(word, found, desired)) {
  }
  return found;
}

template <class T>
void store(T& word, std::type_identity_t<T> value) {
  if constexpr (sizeof(T) > sizeof(void*)) {
    exchange(word, value);
  } else {
    __atomic_store(&word, &value, __ATOMIC_RELEASE);
  }
}

template <class T>
T fetch_add(T& word, std::type_identity_t<T> amount) {
  if constexpr (sizeof(T) <= sizeof(void*))
    return __atomic_fetch_add(&word, amount, __ATOMIC_SEQ_CST);
  T found = load(word);
  while (!compare_exchange(word, found, found + amount)) {
  }
  return found;
}

// Puts `item` at the front of a list that others may add to meanwhile. `link(first)` makes it point
// at the rest.
template <class T, class Link>
void push_front(T*& head, T* item, Link link) {
  T* first = load(head);
  do {
    link(first);
  } while (!compare_exchange(head, first, item));
}

inline void full_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

// The next two are for words that one thread writes: safe against its signal handlers, and no more.

inline void add_unlocked(uint64_t& word, uint64_t amount) { arch::add_to_memory(word, amount); }

template <class T>
bool replace_unlocked(T& word, std::type_identity_t<T> expected, std::type_identity_t<T> desired) {
  return arch::replace_unlocked(word, expected, desired);
}

}  // namespace callcap
