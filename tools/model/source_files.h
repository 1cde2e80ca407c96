// Finds and reads the source files that a recording names.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace callcap {

struct SourceFile {
  std::vector<std::string> lines;  // With spaces for tabs.
  std::string fault;               // What the user must know, if it is missing or has changed.

  // From 1. Empty if there is no such line.
  [[nodiscard]] std::string_view line(size_t number) const {
    return number - 1 < lines.size() ? std::string_view(lines[number - 1]) : "";
  }
};

class SourceFiles {
 public:
  SourceFiles() = default;
  // Each is OLD=NEW. Throws Failure.
  explicit SourceFiles(const std::vector<std::string>& maps);

  // `md5` is that of the file which was compiled, or empty if that is unknown. Text that stands
  // beside no numbers needs none.
  [[nodiscard]] SourceFile read(const std::string& path,
                                const std::optional<std::string>& md5 = std::nullopt) const;

 private:
  [[nodiscard]] std::string moved(const std::string& path) const;

  std::map<std::string, std::string> maps_;
};

}  // namespace callcap
