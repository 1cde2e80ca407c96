// The output that programs ask the measuring interfaces for.
#pragma once

#include <array>
#include <clocale>
#include <cstddef>

#include "common/base/text.h"
#include "runtime/base/on_demand.h"
#include "runtime/base/sanitizers.h"

namespace callcap::runtime {

// While one lives, numbers ignore the program's locale. It also keeps errno, and the thread from
// being cancelled while it holds a lock.
class PlainOutput {
 public:
  PlainOutput();
  PlainOutput(const PlainOutput&) = delete;
  PlainOutput& operator=(const PlainOutput&) = delete;
  ~PlainOutput();

 private:
  HiddenFromMsan hidden_;
  int errno_;
  int cancel_state_ = 0;
  locale_t locale_;
};

// What to put before a cell's text, which a spreadsheet would otherwise run as a formula.
const char* formula_guard(const char* text);

// A buffered file that is open only while it is being written. Zeroed memory is a valid one.
class OutputFile {
 public:
  enum class Opening : uint8_t { kReplace, kAppend };

  [[nodiscard]] bool is_named() const { return path_.size() != 0; }
  // A relative name is taken from the working directory as it is now.
  void name(const char* name, Opening opening);

  [[gnu::format(printf, 2, 3)]] void print(const char* format, ...);
  // Warns once if it fails, and drops all output from then on.
  void flush();
  [[nodiscard]] bool ends_in_open_line() const;

 private:
  static constexpr size_t kLongestPrint = 4096;
  static constexpr size_t kBufferSize = 64 << 10;

  void fail(int error);

  text::Buffer<4096> path_{nullptr};
  bool replaces_ = false;
  bool failed_ = false;
  size_t size_ = 0;
  OnDemand<std::array<char, kBufferSize>> buffer_;
};

}  // namespace callcap::runtime
