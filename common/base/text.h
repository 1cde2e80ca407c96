// String helpers for code that may not call libc, whose versions use vector registers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::text {

inline size_t length(const char* string) {
  size_t count = 0;
  while (string[count] != '\0') ++count;
  return count;
}

inline void copy(char* to, const char* from, size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] = from[i];
}

// What follows `prefix` in `string`, or null if it does not start so.
inline const char* after(const char* string, const char* prefix) {
  for (; *prefix != '\0'; ++string, ++prefix) {
    if (*string != *prefix) return nullptr;
  }
  return string;
}

// What follows the first `part` in `string`, or null.
inline const char* find_after(const char* string, const char* part) {
  for (; *string != '\0'; ++string) {
    if (const char* rest = after(string, part)) return rest;
  }
  return nullptr;
}

inline bool equal(const char* a, const char* b) {
  const char* rest = after(a, b);
  return rest != nullptr && *rest == '\0';
}

// What follows the last `separator`, or the whole string.
inline const char* after_last(const char* string, char separator) {
  const char* rest = string;
  for (; *string != '\0'; ++string) {
    if (*string == separator) rest = string + 1;
  }
  return rest;
}

// Reads digits and moves `cursor` past them. A number too large gives UINT64_MAX.
inline uint64_t read_number(const char*& cursor, unsigned base = 10) {
  uint64_t value = 0;
  for (;; ++cursor) {
    unsigned digit = base;
    if (*cursor >= '0' && *cursor <= '9') digit = static_cast<unsigned>(*cursor - '0');
    if (*cursor >= 'a' && *cursor <= 'f') digit = static_cast<unsigned>(*cursor - 'a') + 10;
    if (digit >= base) return value;
    if (__builtin_mul_overflow(value, base, &value) ||
        __builtin_add_overflow(value, digit, &value)) {
      value = UINT64_MAX;
    }
  }
}

struct Hex {
  uint64_t value;
};

// Builds a C string in place. What does not fit is dropped.
template <size_t Capacity>
class Buffer {
 public:
  static constexpr size_t kCapacity = Capacity;

  // Leaves the characters alone: zeroing them would become a call to memset.
  Buffer() { clear(); }
  // For statics, which must be ready before any constructor runs.
  constexpr explicit Buffer(std::nullptr_t) : characters_{} {}

  Buffer& operator<<(char character) {
    if (size_ + 1 == Capacity) return *this;
    characters_[size_++] = character;
    characters_[size_] = '\0';
    return *this;
  }
  Buffer& operator<<(const char* string) {
    for (; *string != '\0'; ++string) *this << *string;
    return *this;
  }
  Buffer& operator<<(uint32_t number) { return append_number(number, 10); }
  Buffer& operator<<(Hex number) { return append_number(number.value, 16); }

  void clear() {
    size_ = 0;
    characters_[0] = '\0';
  }
  [[nodiscard]] const char* c_str() const { return characters_; }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  Buffer& append_number(uint64_t number, unsigned base) {
    uint64_t scale = 1;
    while (number / scale >= base) scale *= base;
    for (; scale > 0; scale /= base) *this << "0123456789abcdef"[number / scale % base];
    return *this;
  }

  size_t size_ = 0;
  char characters_[Capacity];
};

// Shorter than PATH_MAX because paths are built on the stacks of the program's threads.
using Path = Buffer<1024>;

}  // namespace callcap::text
