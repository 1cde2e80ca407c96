#include "common/base/utf8.h"

#include <cstdint>

namespace callcap {
namespace {

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

// Decodes one character and moves past it. Malformed text gives 0, which is a control character.
uint32_t decode(const char*& cursor) {
  const auto lead = static_cast<unsigned char>(*cursor++);
  if (lead < 0x80) return lead;
  if (lead < 0xc0 || lead >= 0xf8) return 0;
  const unsigned continuations = 1 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  uint32_t code = lead & (0x3fU >> continuations);
  for (unsigned index = 0; index < continuations; ++index, ++cursor) {
    if (!is_continuation(*cursor)) return 0;
    code = code << 6U | (static_cast<unsigned char>(*cursor) & 0x3fU);
  }
  static constexpr uint32_t kSmallestCode[] = {0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kSmallestCode[continuations] || code > 0x10ffff || is_surrogate ? 0 : code;
}

}  // namespace

bool is_printable_utf8(const char* text) {
  if (text == nullptr || *text == '\0') return false;
  while (*text != '\0') {
    const uint32_t code = decode(text);
    if (code < 0x20 || (code >= 0x7f && code <= 0x9f)) return false;
  }
  return true;
}

size_t utf8_prefix_length(const char* text, size_t limit) {
  size_t length = 0;
  while (length < limit && text[length] != '\0') ++length;
  for (int backed = 0; backed < 3 && length > 0 && is_continuation(text[length]); ++backed)
    --length;
  return length;
}

void encode_utf8(const wchar_t* wide, char* out, size_t limit) {
  for (; *wide != L'\0'; ++wide) {
    auto code = __builtin_bit_cast(uint32_t, *wide);
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) code = 0xfffd;
    const unsigned following =
        (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
    if (following >= limit) return;
    limit -= following + 1;
    *out++ =
        static_cast<char>((following == 0 ? 0 : 0xff80U >> following) | code >> (6 * following));
    for (unsigned left = following; left-- > 0;)
      *out++ = static_cast<char>(0x80U | (code >> (6 * left) & 0x3fU));
  }
}

}  // namespace callcap
