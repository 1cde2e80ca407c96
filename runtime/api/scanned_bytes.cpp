// Says how far a mem* or str* function has read, where its result does not tell. It calls none of
// them, since a sanitizer or the program may have replaced them.
#include "common/abi/hooks.h"

namespace callcap::runtime {
namespace {

constexpr size_t kWord = sizeof(uintptr_t);
constexpr uintptr_t kOnes = UINTPTR_MAX / 255;
constexpr uintptr_t kPage = 4096;

uintptr_t word_at(const char* address) {
  uintptr_t word = 0;
  __builtin_memcpy(&word, address, kWord);
  return word;
}

// A word may reach past the end of a string, but not into the next page.
bool can_read_word(const char* address) {
  return reinterpret_cast<uintptr_t>(address) % kPage <= kPage - kWord;
}

bool has_zero_byte(uintptr_t word) { return ((word - kOnes) & ~word & kOnes << 7U) != 0; }

char in_lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

extern "C" [[gnu::visibility("default")]] size_t __callcap_scanned_v3(const char* a, const char* b,
                                                                      size_t most, abi::Scan scan) {
  const bool is_text = scan != abi::Scan::kEqualBytes;
  size_t done = 0;
  while (done < most) {
    if (most - done >= kWord && can_read_word(a + done) && can_read_word(b + done) &&
        word_at(a + done) == word_at(b + done) && !(is_text && has_zero_byte(word_at(a + done)))) {
      done += kWord;
      continue;
    }
    for (const size_t end = most - done > kWord ? done + kWord : most; done < end; ++done) {
      const bool is_equal =
          a[done] == b[done] || (scan == abi::Scan::kEqualTextInAnyCase &&
                                 in_lower_case(a[done]) == in_lower_case(b[done]));
      if (!is_equal || (is_text && a[done] == '\0')) return done;
    }
  }
  return done;
}

}  // namespace callcap::runtime
