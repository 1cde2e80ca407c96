// Files in a large recording that remember what has been worked out from it. They are a cache: each
// is named by the recording's contents, by this program's, and by its question, and has a checksum.
// So one that is stale or damaged is never used, and one that cannot be written is only missed.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace callcap {

class Summary {
 public:
  explicit Summary(std::filesystem::path directory);

  // Not for a recording that is quick to read, or that may still change.
  [[nodiscard]] bool is_in_use() const { return !prefix_.empty(); }

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> read(std::string_view key) const;
  void write(std::string_view key, std::string bytes) const;

 private:
  [[nodiscard]] std::filesystem::path path_for(std::string_view key) const;
  [[nodiscard]] bool make_room(uint64_t size) const;

  std::filesystem::path directory_;
  std::string prefix_;
  std::filesystem::file_time_type date_;  // Of the directory. It tells which recording is newest.
  uint64_t room_ = 0;                     // What --max-size leaves.
};

}  // namespace callcap
