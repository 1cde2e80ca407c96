#include "tools/toolchain/linker_state.h"

#include "common/support/strings.h"

namespace callcap::toolchain {
namespace {

// Linkers take a long option after one dash or two.
std::string_view with_one_dash(std::string_view word) {
  return word.substr(word.starts_with("--") ? 1 : 0);
}

// The word after such an option may be a library's name, but is no input.
bool is_followed_by_name(std::string_view word) {
  return is_one_of(with_one_dash(word), {"-exclude-libs", "-o", "-output", "-h", "-soname", "-f",
                                         "-auxiliary", "-F", "-filter", "-R", "-just-symbols"});
}

// Gives `-l c`, `--library c` and `--library=c` as `-lc`, and `-soname x` as `-soname=x`.
std::vector<std::string> with_values_joined(const std::vector<std::string>& command) {
  constexpr std::string_view kLong = "--library=";
  std::vector<std::string> words;
  for (const std::string& word : command) {
    if (!words.empty() && is_one_of(words.back(), {"-l", "--library"})) {
      words.back() = "-l" + word;
    } else if (!words.empty() && is_followed_by_name(words.back())) {
      words.back() += "=" + word;
    } else {
      words.push_back(word.starts_with(kLong) ? "-l" + word.substr(kLong.size()) : word);
    }
  }
  return words;
}

bool names_file(const std::string& word, const std::string& file) {
  if (word.starts_with('-')) return word == "-l:" + file;
  return word == file || word.ends_with("/" + file);
}

void note_library(const std::string& word, LinkerState& state) {
  const bool is_archive = names_file(word, "libc.a");
  const bool is_libc =
      word == "-lc" || is_archive || names_file(word, "libc.so") || names_file(word, "libc.so.6");
  if (is_libc && !state.has_static_libc && !state.has_shared_libc) {
    state.has_static_libc = is_archive || (word == "-lc" && state.takes_only_archives);
    state.has_shared_libc = !state.has_static_libc;
  }
  if (is_libc || is_one_of(word, {"-lgcc", "-lgcc_eh", "-lunwind"}))
    state.system_libraries.push_back(word);
}

}  // namespace

LinkerState linker_state_after(const std::vector<std::string>& command) {
  LinkerState state;
  std::vector<bool> pushed;
  for (const std::string& word : with_values_joined(command)) {
    const std::string_view option = with_one_dash(word);
    if (is_one_of(option, {"-static", "-Bstatic", "-dn", "-non_shared"})) {
      state.takes_only_archives = true;
    } else if (is_one_of(option, {"-Bdynamic", "-dy", "-call_shared"})) {
      state.takes_only_archives = false;
    } else if (option == "-push-state") {
      pushed.push_back(state.takes_only_archives);
    } else if (option == "-pop-state" && !pushed.empty()) {
      state.takes_only_archives = pushed.back();
      pushed.pop_back();
    } else if (is_one_of(option, {"-start-group", "-(", "-end-group", "-)"})) {
      state.has_open_group = is_one_of(option, {"-start-group", "-("});
    } else {
      note_library(word, state);
    }
  }
  return state;
}

}  // namespace callcap::toolchain
