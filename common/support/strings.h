#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace callcap {

// Spells out control characters and malformed UTF-8, so that users' text cannot drive a terminal
// or break a line.
std::string printable(std::string_view text);

// In terminal columns.
size_t display_width(std::string_view text);

// Breaks printable text into lines at spaces. A word that is too long grows past the width.
std::vector<std::string> wrap(std::string_view text, size_t width);

// As much of printable text as fits.
std::string_view first_columns(std::string_view text, size_t width);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);

// As one word for a POSIX shell.
std::string shell_quoted(std::string_view word);

// Prints "callcap: MESSAGE" on stderr.
void tell_user(std::string_view message);

}  // namespace callcap
