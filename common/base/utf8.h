#pragma once

#include <cstddef>

namespace callcap {

// Not empty, well-formed, and free of control characters.
bool is_printable_utf8(const char* text);

// The length of the longest prefix of at most `limit` bytes that ends between two characters.
size_t utf8_prefix_length(const char* text, size_t limit);

// Writes whole characters, up to `limit` bytes and no NUL. What is no character becomes U+FFFD.
void encode_utf8(const wchar_t* wide, char* out, size_t limit);

}  // namespace callcap
