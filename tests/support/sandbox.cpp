#include "tests/support/sandbox.h"

#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "common/support/strings.h"

namespace callcap::test {

Lines split(const std::string& text, char separator) {
  Lines parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

Counts parse_folded(const std::string& text) {
  Counts counts;
  for (const std::string& line : split(text)) {
    const size_t space = line.rfind(' ');
    counts[line.substr(0, space)] += std::stoll(line.substr(space + 1));
  }
  return counts;
}

Counts by_function(const Counts& paths) {
  Counts counts;
  for (const auto& [path, count] : paths) counts[path.substr(path.rfind(';') + 1)] += count;
  return counts;
}

Sandbox::Sandbox() {
  std::string pattern = std::filesystem::temp_directory_path() / "callcap-test-XXXXXX";
  directory_ = mkdtemp(pattern.data());
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

Result Sandbox::run(const std::string& command) const {
  constexpr const char* kPrologue = R"(exec 2>.stderr
await_file() { for _ in $(seq 10000); do [ -e "$1" ] && return; sleep 0.01; done; return 1; }
)";
  const std::string line = fmt::format(
      "cd {} && exec 2>/dev/null && ulimit -c 0 && PATH={}/bin:{}:$PATH SOURCE={} CLANG={} "
      "timeout -k 1 240 bash -o pipefail -c {} </dev/null; exit $?",
      shell_quoted(directory_.native()), shell_quoted(CALLCAP_BUILD_DIR), CALLCAP_LLVM_BIN_DIR,
      shell_quoted(CALLCAP_SOURCE_DIR), CALLCAP_CLANG, shell_quoted(kPrologue + command));
  // Reading to the end of the pipe also waits for descendants that outlive the command.
  FILE* pipe = popen(line.c_str(), "r");
  Result result;
  char buffer[4096];
  while (const size_t count = std::fread(buffer, 1, sizeof buffer, pipe))
    result.out.append(buffer, count);
  const int status = pclose(pipe);
  result.status = WEXITSTATUS(status);
  result.err = read(".stderr");
  return result;
}

std::string Sandbox::ok(const std::string& command) const {
  Result result = run(command);
  if (result.status != 0) {
    throw std::runtime_error(fmt::format("`{}` exited {}:\n{:.3000}{:.3000}", command,
                                         result.status, result.out, result.err));
  }
  return std::move(result.out);
}

std::string Sandbox::refusal(const std::string& command) const {
  const Result result = run(command);
  EXPECT_EQ(result.status, 2) << command;
  EXPECT_EQ(result.out, "") << command;
  EXPECT_EQ(split(result.err).size(), 1) << command << '\n' << result.err;
  return result.err;
}

void Sandbox::write(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories((directory_ / name).parent_path());
  std::ofstream(directory_ / name, std::ios::binary) << text;
}

void Sandbox::build_c(const std::string& source, const std::string& flags) const {
  write("app.c", source);
  ok(R"(callcap cc -Werror -I"$SOURCE/tests/programs" -include prelude.h app.c -o app )" + flags);
}

void Sandbox::build_cxx(const std::string& source, const std::string& flags) const {
  write("app.cpp", source);
  ok(R"(callcap c++ -std=c++20 -include "$SOURCE/tests/programs/prelude.h" app.cpp -o app )" +
     flags);
}

void Sandbox::build_program(const std::string& file, const std::string& flags) const {
  ok(fmt::format(R"(callcap {} -Wall -Wextra -Werror "$SOURCE/tests/programs/{}" -o app {})",
                 file.ends_with(".c") ? "cc" : "c++ -std=c++20", file, flags));
}

std::string Sandbox::record(const std::string& options, const std::string& arguments) const {
  return ok(fmt::format("rm -rf rec && callcap record -o rec {} -- ./app {}", options, arguments));
}

std::string Sandbox::report(const std::string& options) const {
  return ok("callcap report rec " + options);
}

Counts Sandbox::folded(const std::string& metric, const std::string& options) const {
  return parse_folded(
      ok(fmt::format("callcap export rec --format folded --metric {} {}", metric, options)));
}

Lines Sandbox::json(const std::string& filter, const std::string& options) const {
  return split(ok(fmt::format("callcap export rec --format json {} | jq -r {}", options,
                              shell_quoted(filter))));
}

std::vector<Record> Sandbox::table(const std::string& options) const {
  const Lines lines = split(report("--table " + options));
  const Lines keys = split(lines.at(0), '\t');
  std::vector<Record> records;
  for (size_t index = 1; index < lines.size(); ++index) {
    const Lines cells = split(lines[index] + '\t', '\t');
    EXPECT_EQ(cells.size(), keys.size()) << lines[index];
    Record& record = records.emplace_back();
    for (size_t column = 0; column < keys.size(); ++column) record[keys[column]] = cells.at(column);
  }
  return records;
}

}  // namespace callcap::test
