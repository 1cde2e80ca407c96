#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace callcap {

using Bytes = std::span<const char>;

// A whole file, read-only. Shows what a running process writes to it.
class MappedFile {
 public:
  // Throws Failure.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  Bytes bytes_;
};

}  // namespace callcap
