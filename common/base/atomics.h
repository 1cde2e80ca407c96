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
    T value;
    __atomic_load(&word, &value, __ATOMIC_ACQUIRE);
    return value;
  }
}

// Leaves the value that it found in `expected`.
template <class T>
bool compare_exchange(T& word, T& expected, std::type_identity_t<T> desired) {
  if constexpr (sizeof(T) > sizeof(void*)) {
    // Without vector and x87 registers, GCC would call libatomic.
    bool replaced = false;
    asm volatile("lock cmpxchg8b %1"
                 : "=@ccz"(replaced), "+m"(word), "+A"(expected)
                 : "b"(static_cast<uint32_t>(desired)), "c"(static_cast<uint32_t>(desired >> 32U))
                 : "memory");
    return replaced;
  } else {
    return __atomic_compare_exchange(&word, &expected, &desired, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
  }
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

// The next two are for words that one thread writes: safe against its signal handlers, at no cost.

inline void add_unlocked(uint64_t& word, uint64_t amount) { arch::add_to_memory(word, amount); }

template <class T>
bool replace_unlocked(T& word, std::type_identity_t<T> expected, std::type_identity_t<T> desired) {
  bool replaced = false;
  if constexpr (sizeof(T) > sizeof(void*)) {
    asm volatile("cmpxchg8b %1"
                 : "=@ccz"(replaced), "+m"(word), "+A"(expected)
                 : "b"(static_cast<uint32_t>(desired)), "c"(static_cast<uint32_t>(desired >> 32U)));
  } else {
    asm volatile("cmpxchg %3, %1"
                 : "=@ccz"(replaced), "+m"(word), "+a"(expected)
                 : "r"(desired)
                 : "memory");
  }
  return replaced;
}

}  // namespace callcap
