#include "tools/toolchain/cargo.h"

#include <llvm/Support/JSON.h>

#include <algorithm>
#include <fstream>

#include "common/support/failure.h"
#include "common/support/process.h"
#include "common/support/strings.h"
#include "tools/toolchain/flags.h"

namespace callcap::toolchain {
namespace {

namespace fs = std::filesystem;

// Where Cargo puts what is built for the program, and not for the build itself.
constexpr const char* kProgramsPlaceVariable = "CALLCAP_CARGO_OUTPUT";

fs::path wrapper_path(const char* name) { return prefix() / "bin" / name; }
fs::path linker_path() { return fs::path(CALLCAP_CLANG).replace_filename("ld.lld"); }

std::string ask_rust(const Arguments& command) {
  const Answer answer = ask_program(command);
  if (!answer.has_succeeded)
    throw Failure(
        "{} fails: {}", command.front(),
        answer.errors.empty() ? "it is not on PATH; install Rust" : trimmed(answer.errors));
  return answer.output;
}

std::string field_in(const std::string& lines, const std::string& name) {
  return llvm::StringRef(lines).split('\n' + name + ": ").second.split('\n').first.str();
}

// Returns the machine's triple.
std::string check_toolchain(const Arguments& choice) {
  Arguments command{getenv("RUSTC") != nullptr ? getenv("RUSTC") : "rustc"};
  command.insert(command.end(), choice.begin(), choice.end());
  command.emplace_back("-vV");
  const std::string version = ask_rust(command);
  const int wanted = std::atoi(field_in(version, "LLVM version").c_str());
  const int own = std::atoi(CALLCAP_LLVM_VERSION);
  if (wanted != own)
    throw Failure(
        "rustc {0} has LLVM {1}, but this callcap is for LLVM {2}; install clang-{1}, "
        "llvm-{1}-dev and lld-{1}, and build callcap with -DLLVM_DIR=$(llvm-config-{1} --cmakedir)",
        field_in(version, "release"), wanted, own);
  if (!fs::exists(linker_path()))
    throw Failure("{} is missing; install lld-{}", linker_path().string(), own);
  return field_in(version, "host");
}

// The last, or none if the option is not there.
std::optional<std::string> value_of(const Arguments& words, const std::string& option) {
  std::optional<std::string> value;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == option && word + 1 != words.end()) value = word[1];
    if (word->starts_with(option + '=')) value = word->substr(option.size() + 1);
  }
  return value;
}

// Gives rustc's options one spelling: `-C lto` becomes `-Clto=yes`, and -O the level that it means.
Arguments with_settings_joined(const Arguments& command) {
  Arguments words;
  for (const std::string& word : command) {
    if (!words.empty() && is_one_of(words.back(), {"-C", "--codegen"})) {
      words.back() = "-C" + word;
    } else {
      words.push_back(word == "-O" ? "-Copt-level=3" : word);
    }
    if (words.back() == "-Clto") words.back() += "=yes";
  }
  return words;
}

// Cargo knows nothing of what a wrapper adds, so such a build has a directory of its own, which is
// cleaned when the options change.
fs::path use_own_directory(const Arguments& choice, const Arguments& words,
                           const std::string& options) {
  const auto cargo = [&](Arguments command) {
    command.insert(command.begin(), choice.begin(), choice.end());
    command.insert(command.begin(), "cargo");
    if (const auto manifest = value_of(words, "--manifest-path"))
      command.push_back("--manifest-path=" + *manifest);
    return ask_rust(command);
  };
  auto project = llvm::json::parse(cargo({"metadata", "--no-deps", "--format-version=1"}));
  if (!project) throw Failure("cannot read Cargo's metadata: {}", toString(project.takeError()));
  const auto usual = project->getAsObject()->getString("target_directory");
  const fs::path directory = fs::path(usual ? usual->str() : "target") / "callcap";
  set_variable("CARGO_TARGET_DIR", directory);
  set_variable("CARGO_BUILD_BUILD_DIR", directory);

  std::string earlier;
  std::getline(std::ifstream(directory / "options"), earlier);
  if (earlier == options) return directory;
  if (!earlier.empty()) {
    tell_user(fmt::format("callcap or its options have changed, so {} is built anew",
                          directory.string()));
    fs::remove_all(directory);
  }
  fs::create_directories(directory);
  std::ofstream(directory / "options") << options << '\n';
  return directory;
}

}  // namespace

Arguments prepare_cargo(const Arguments& arguments) {
  const auto end = std::ranges::find(arguments, "--");
  const Invocation invocation = read_invocation({arguments.begin(), end});
  const Arguments& words = invocation.clang_arguments;
  Arguments command{"cargo"};
  command.insert(command.end(), words.begin(), words.end());
  command.insert(command.end(), end, arguments.end());
  if (has_any(words, {"--help", "-h", "--version", "-V"})) return command;
  if (!has_any(words, {"build", "b", "run", "r", "test", "t", "bench", "rustc"}))
    throw Failure(
        "`callcap cargo` takes build, run, test, bench or rustc; use plain `cargo` for the rest");
  if (value_of(words, "--target-dir"))
    throw Failure("set CARGO_TARGET_DIR in place of --target-dir; callcap builds in a part of it");
  const bool names_toolchain = !words.empty() && words.front().starts_with('+');
  const Arguments choice(words.begin(), words.begin() + (names_toolchain ? 1 : 0));
  const std::string options = encoded_options(invocation);
  const std::string triple = check_toolchain(choice);
  const char* by_variable = getenv("CARGO_BUILD_TARGET");
  if (value_of(words, "--target").value_or(by_variable != nullptr ? by_variable : triple) != triple)
    throw Failure("callcap builds Rust only for {}; name no other target", triple);
  const fs::path directory = use_own_directory(choice, words, options + ' ' + prefix().string());

  set_variable(kProgramsPlaceVariable, directory / triple);
  pass_on_options(invocation);
  // With a target named, the wrapper can tell build scripts and macros from the program.
  set_variable("CARGO_BUILD_TARGET", triple);
  set_variable("RUSTC_WRAPPER", wrapper_path("callcap-rustc"));
  std::string key = triple;
  std::ranges::replace(key, '-', '_');
  set_variable(("CC_" + key).c_str(), wrapper_path("callcap-cc"));
  set_variable(("CXX_" + key).c_str(), wrapper_path("callcap-c++"));
  // For rustdoc, which has no wrapper, and whose tests may call C with hooks.
  set_variable(("CARGO_TARGET_" + llvm::StringRef(key).upper() + "_LINKER").c_str(),
               wrapper_path("callcap-cc"));
  return command;
}

bool is_part_of_cargo_itself() {
  const char* for_program = getenv(kProgramsPlaceVariable);
  const char* output = getenv("OUT_DIR");
  return for_program != nullptr && output != nullptr &&
         !std::string_view(output).starts_with(for_program);
}

Arguments prepare_rustc(const Arguments& given) {
  if (given.empty()) throw Failure("this is only for Cargo to call; use `callcap cargo`");
  Arguments command = with_settings_joined(given);
  const std::string own_linker = "-Clinker=" + wrapper_path("callcap-cc").string();
  std::erase(command, own_linker);
  if (!value_of(command, "--target") || value_of(command, "--print")) return command;
  if (std::ranges::count(command, "--crate-type") == 1 &&
      value_of(command, "--crate-type") == "staticlib")
    throw Failure("Rust gets its hooks when it is linked, and a staticlib is not; build a cdylib");
  const std::string level = value_of(command, "-Copt-level").value_or("0");
  // Cargo has a release build stripped, and samples would then have no lines.
  std::ranges::replace(command, std::string("-Cstrip=debuginfo"), "-Cstrip=none");
  if (!value_of(command, "-Cdebuginfo")) command.emplace_back("-Cdebuginfo=line-tables-only");
  command.insert(command.end(),
                 {own_linker, "-Clinker-plugin-lto", "-Cembed-bitcode=yes",
                  "-Cno-prepopulate-passes", "-Ccodegen-units=1", "-Csymbol-mangling-version=v0",
                  "-Clink-arg=--ld-path=" + linker_path().string()});
  Arguments for_linker{"--load-pass-plugin=" + plugin_path().string(),
                       "--lto-newpm-passes=default<O" + level + ">"};
  // Only with LTO would rustc inline across crates what is not marked for it.
  if (is_one_of(value_of(command, "-Clto").value_or("no"), {"off", "no", "n", "false"}))
    for_linker.emplace_back("-mllvm=-import-instr-limit=0");
  for (const std::string& flag : for_linker)
    command.insert(command.end(), {"-Clink-arg=-Xlinker", "-Clink-arg=" + flag});
  export_options(encoded_options(read_invocation({})));
  return command;
}

}  // namespace callcap::toolchain
