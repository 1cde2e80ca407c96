// Names a code address while its module is loaded, because a recording must hold all its names.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/text.h"
#include "runtime/core/functions.h"

namespace callcap::runtime {

// Differs if another library has taken the place of the one that held this address.
uint64_t module_key(const void* address);

class Symbol {
 public:
  explicit Symbol(const void* address);
  Symbol(const Symbol&) = delete;
  Symbol& operator=(const Symbol&) = delete;
  ~Symbol();

  // Valid while this object lives.
  [[nodiscard]] Description describe(uint64_t id) const;

 private:
  void find_in_file(const char* path, uintptr_t offset);

  const char* begin_;
  const char* end_;
  const char* name_ = nullptr;
  const char* module_ = "";
  const char* file_ = nullptr;
  size_t file_size_ = 0;
  text::Buffer<288> module_and_offset_;
};

}  // namespace callcap::runtime
