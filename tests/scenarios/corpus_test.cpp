// Runs every program in corpus/ and api/. Each states its answer in header comments:
//
//   PATH: main;a;b N   calls on exactly that path      FUNC: f N   calls of f on all paths
//   FLAGS: more compiler flags     ONLY: its targets   EXIT: its status, if not 0
//   LIB: built with hooks as ./libcase.so              PLAIN: compiled without and linked in
//   HOST: plain, if the main file has no hooks         ENV: variables to run it with
//   NATIVE: why an emulator cannot run it
//
// A corpus program must also print what it prints without callcap. On AArch64 only some run, unless
// scripts/check-aarch64 asks for all.
#include <fmt/ranges.h>

#include <regex>

#include "tests/support/aarch64.h"
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

namespace fs = std::filesystem;

struct Case {
  fs::path file;
  std::string flags;
  std::map<std::string, Lines> header;
  bool is_standby = false;
  std::string emulator{};
  std::string variant{};  // For its name, in place of the flags.

  [[nodiscard]] Lines operator[](const std::string& key) const {
    return header.contains(key) ? header.at(key) : Lines{};
  }
  [[nodiscard]] std::string joined(const std::string& key) const {
    return fmt::to_string(fmt::join((*this)[key], " "));
  }
  friend void PrintTo(const Case& one, std::ostream* out) { *out << one.file.stem(); }
};

void add_emulated(const Case& one, std::vector<Case>& cases) {
  const auto add = [&](const char* variant, const char* flags, const char* machine, bool standby) {
    cases.push_back({one.file, fmt::format("{} {}", kForAArch64, flags), one.header, standby,
                     fmt::format("{} {}", kEmulator, machine), std::string(" aarch64 ") + variant});
  };
  static const std::regex kAlways(
      "abi_(sve|return_types)|exception_rethrow|fibers|library_linked|longjmp_out_of_hooks|"
      "process_fork|signal_same_paths|static_pie|threads_concurrent");
  const bool wants_all = std::getenv("ALL_ON_AARCH64") != nullptr;
  if (wants_all || std::regex_match(one.file.stem().native(), kAlways))
    add("protected", "-O2 -mbranch-protection=standard", "", false);
  if (!wants_all) return;
  add("O0", "-O0", "-s 32M", false);  // The emulator's first stack does not grow with the hooks.
  // With large pages the emulator guards the stack by 4 KiB that only system calls notice.
  if (one.file.stem() != "signal_other_stack") add("large pages", "-O2", "-p 65536", false);
  if (!one.header.contains("ONLY")) add("no sve", "-O2", "-cpu cortex-a72", false);
  if (one.file.parent_path().filename() == "corpus")
    add("standby", "-O2 -mbranch-protection=standard", "", true);
}

std::vector<Case> cases_in(const char* directory) {
  std::vector<Case> cases;
  for (const auto& entry :
       fs::directory_iterator(fs::path(CALLCAP_SOURCE_DIR) / "tests/scenarios" / directory)) {
    if (!entry.path().extension().native().starts_with(".c")) continue;
    std::map<std::string, Lines> header;
    for (const std::string& line : split(read_file(entry))) {
      const size_t colon = line.find(": ");
      if (line.starts_with("// ") && colon != std::string::npos) {
        header[line.substr(3, colon - 3)].push_back(line.substr(colon + 2));
      }
    }
    const auto is_for = [&](const char* target) {
      return !header.contains("ONLY") || header["ONLY"][0].find(target) != std::string::npos;
    };
    for (const std::string flags : {"-O0", "-O2", "-O2 -m32"}) {
      if (is_for(flags.ends_with("32") ? "i386" : "x86_64"))
        cases.push_back({entry, flags, header});
    }
    if (is_for("x86_64") && directory == std::string("corpus"))
      cases.push_back({entry, "-O2", header, true});
    if (is_for("aarch64") && !header.contains("NATIVE")) add_emulated({entry, "", header}, cases);
  }
  return cases;
}

class Scenario : public Sandbox, public ::testing::WithParamInterface<Case> {
 protected:
  void build(const std::string& where, bool with_callcap) const {
    const Case& one = GetParam();
    const auto compile = [&](const fs::path& source, bool hooked, const std::string& rest) {
      const bool is_c = source.extension() == ".c";
      const std::string hooked_compiler = fmt::format("callcap {}{}", is_c ? "cc" : "c++",
                                                      one.is_standby ? " --callcap-standby" : "");
      const std::string plain_compiler = is_c ? CALLCAP_CLANG : CALLCAP_CLANGXX;
      ok(fmt::format("mkdir -p {0} && cd {0} && {1} {2} '{3}' {4}", where,
                     hooked && with_callcap ? hooked_compiler : plain_compiler, one.flags,
                     (one.file.parent_path() / source).native(), rest));
    };
    std::string objects;
    for (const std::string& name : one["LIB"]) compile(name, true, "-fPIC -shared -o libcase.so");
    for (const std::string& name : one["PLAIN"]) {
      const std::string object = fs::path(name).stem().native() + ".o ";
      compile(name, false, "-fPIC -c -o " + object);
      objects += object;
    }
    compile(one.file, one["HOST"].empty(), objects + one.joined("FLAGS") + " -o case");
  }

  void expect_answer() const {
    Counts paths = calls();
    Counts functions = by_function(paths);
    ASSERT_FALSE(GetParam()["PATH"].empty() && GetParam()["FUNC"].empty()) << "it states no answer";
    for (auto [key, counts] : {std::pair("PATH", &paths), std::pair("FUNC", &functions)}) {
      for (const auto& [name, count] :
           parse_folded(fmt::to_string(fmt::join(GetParam()[key], "\n")))) {
        EXPECT_EQ((*counts)[name], count) << key << ' ' << name;
      }
    }
  }
};

TEST_P(Scenario, CountsExactly) {
  const Case& one = GetParam();
  std::string expected_output;
  if (one.file.parent_path().filename() == "corpus") {
    build("plain", false);
    expected_output = run(fmt::format("cd plain && {} ./case", one.emulator)).out;
  }
  build("hooked", true);
  for (const char* launcher : {"callcap record -o ../rec --", "CALLCAP_OUTPUT=../rec",
                               "CALLCAP_MODE=counts CALLCAP_OUTPUT=../rec"}) {
    SCOPED_TRACE(launcher);
    const Result result = run(fmt::format("rm -rf rec; cd hooked && {} {} {} ./case",
                                          one.joined("ENV"), launcher, one.emulator));
    ASSERT_EQ(result.status, std::stoi("0" + one.joined("EXIT"))) << result.err;
    EXPECT_EQ(result.out, expected_output);
    EXPECT_THAT(result.err, Not(HasSubstr("warning")));
    expect_answer();
    if (one.is_standby) break;
  }
  if (!one.is_standby) return;
  EXPECT_EQ(run(fmt::format("cd hooked && {} {} ./case", one.joined("ENV"), one.emulator)).out,
            expected_output);
}

std::string name_case(const ::testing::TestParamInfo<Case>& test) {
  const Case& one = test.param;
  const std::string variant = one.flags + (one.is_standby ? " standby" : "");
  return std::regex_replace(
      one.file.stem().native() + (one.variant.empty() ? variant : one.variant), std::regex("[- ]+"),
      "_");
}

INSTANTIATE_TEST_SUITE_P(Corpus, Scenario, ::testing::ValuesIn(cases_in("corpus")), name_case);
INSTANTIATE_TEST_SUITE_P(Api, Scenario, ::testing::ValuesIn(cases_in("api")), name_case);

}  // namespace
}  // namespace callcap::test
