#include "tools/model/source_files.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/MD5.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/support/failure.h"
#include "common/support/strings.h"

namespace callcap {
namespace {

std::string without_last_slash(std::string_view path) {
  return std::string(path.substr(0, path.find_last_not_of('/') + 1));
}

std::string with_spaces_for_tabs(std::string_view line) {
  constexpr size_t kTabWidth = 4;
  std::string text;
  for (const char c : line.substr(0, line.find_last_not_of(" \t\r") + 1))
    text.append(c == '\t' ? kTabWidth - text.size() % kTabWidth : 1, c == '\t' ? ' ' : c);
  return text;
}

}  // namespace

SourceFiles::SourceFiles(const std::vector<std::string>& maps) {
  for (const std::string_view map : maps) {
    const size_t sign = map.find('=');
    if (sign == std::string::npos || trimmed(map.substr(0, sign)).empty() ||
        trimmed(map.substr(sign + 1)).empty())
      throw Failure(
          "--source-map '{}' is not OLD=NEW; name where the sources were built, then where they "
          "are",
          map);
    maps_[without_last_slash(trimmed(map.substr(0, sign)))] =
        without_last_slash(trimmed(map.substr(sign + 1)));
  }
}

// By the longest prefix.
std::string SourceFiles::moved(const std::string& path) const {
  for (auto map = maps_.rbegin(); map != maps_.rend(); ++map) {
    if ((path + '/').starts_with(map->first + '/'))
      return map->second + path.substr(map->first.size());
  }
  return path;
}

SourceFile SourceFiles::read(const std::string& path, const std::optional<std::string>& md5) const {
  SourceFile file;
  const std::string place = moved(path);
  std::error_code error;
  std::ifstream in;
  if (std::filesystem::is_regular_file(place, error)) in.open(place);
  if (!in.is_open()) {
    file.fault =
        fmt::format("{} is missing; if the sources have moved, add --source-map OLD=NEW", place);
    return file;
  }
  std::stringstream text;
  text << in.rdbuf();
  llvm::MD5 sum;
  sum.update(text.str());
  llvm::MD5::MD5Result result{};
  sum.final(result);
  if (md5 && md5->empty()) {
    file.fault = fmt::format(
        "{} may have changed since the build, and the recording has no checksum of it; build "
        "again, with -gdwarf-5",
        place);
  } else if (md5 && result.digest() != *md5) {
    file.fault = fmt::format(
        "{} has changed since the build, so its text may not fit the numbers; build and record "
        "again",
        place);
  }
  text.clear();
  for (std::string line; std::getline(text, line);)
    file.lines.push_back(with_spaces_for_tabs(line));
  return file;
}

}  // namespace callcap
