// A directory of its own for each test, and a shell in it that has this build's callcap.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace callcap::test {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;

using Lines = std::vector<std::string>;
using Counts = std::map<std::string, int64_t>;
using Record = std::map<std::string, std::string>;

struct Result {
  int status = 0;  // As a shell sees it.
  std::string out;
  std::string err;
};

Lines split(const std::string& text, char separator = '\n');
std::string read_file(const std::filesystem::path& path);

// "a;b 3" lines by path.
Counts parse_folded(const std::string& text);
// Sums paths by their last frame.
Counts by_function(const Counts& paths);

class Sandbox : public ::testing::Test {
 protected:
  Sandbox();
  ~Sandbox() override;

  // Runs bash with $SOURCE set to the checkout and $CLANG to plain Clang. It has the function
  // `await_file FILE`.
  [[nodiscard]] Result run(const std::string& command) const;
  // Its stdout. Ends the test unless it exits 0.
  std::string ok(const std::string& command) const;  // NOLINT(modernize-use-nodiscard)
  // Expects exit 2, no output and one line on stderr, and returns that line.
  [[nodiscard]] std::string refusal(const std::string& command) const;

  void write(const std::string& name, const std::string& text) const;
  [[nodiscard]] std::string read(const std::string& name) const {
    return read_file(directory_ / name);
  }
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }

  // Both put tests/programs/prelude.h in front, and make ./app.
  void build_c(const std::string& source, const std::string& flags = "-O2") const;
  void build_cxx(const std::string& source, const std::string& flags = "-O2") const;
  // From tests/programs.
  void build_program(const std::string& file, const std::string& flags = "-O2") const;

  // Runs ./app under `callcap record`, into a fresh ./rec, and returns its stdout.
  std::string record(const std::string& options = "",
                     const std::string& arguments = "") const;  // NOLINT(modernize-use-nodiscard)

  // These read ./rec.
  [[nodiscard]] std::string report(const std::string& options = "") const;
  [[nodiscard]] Counts folded(const std::string& metric, const std::string& options = "") const;
  [[nodiscard]] Counts calls(const std::string& options = "") const {
    return folded("calls", options);
  }
  // The lines that a jq filter makes of the JSON export.
  [[nodiscard]] Lines json(const std::string& filter, const std::string& options = "") const;
  // The ids of its warnings and notes.
  [[nodiscard]] Lines warnings(const std::string& options = "") const {
    return json(".warning_ids[], .note_ids[]", options);
  }
  [[nodiscard]] std::vector<Record> table(const std::string& options) const;

 private:
  std::filesystem::path directory_;
};

// For tests that run on both targets. The parameter is the compiler's flags.
class OnBothTargets : public Sandbox, public ::testing::WithParamInterface<const char*> {};

inline const auto kBothTargets = ::testing::Values("-O2", "-O2 -m32");
inline std::string name_target(const ::testing::TestParamInfo<const char*>& test) {
  return test.index == 0 ? "x86_64" : "i386";
}

// NOLINTBEGIN(bugprone-macro-parentheses): its argument is a name.
#define ON_BOTH_TARGETS(suite) \
  using suite = OnBothTargets; \
  INSTANTIATE_TEST_SUITE_P(, suite, kBothTargets, name_target)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace callcap::test
