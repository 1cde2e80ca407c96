#include "tools/toolchain/invocation.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <algorithm>
#include <sstream>

#include "common/support/failure.h"
#include "common/support/process.h"
#include "common/support/strings.h"
#include "tools/toolchain/linker_state.h"

namespace callcap::toolchain {
namespace {

constexpr const char* kInheritedVariable = "CALLCAP_INHERITED_OPTIONS";

Arguments with_response_files_read(const Arguments& arguments) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  llvm::cl::ExpandResponseFiles(saver, llvm::cl::TokenizeGNUCommandLine, words);
  return {words.begin(), words.end()};
}

bool is_ours(const std::string& word) { return word.starts_with("--callcap-"); }

bool names_pipe(const std::string& word) {
  std::error_code ignored;
  return word.starts_with('@') && std::filesystem::is_fifo(word.substr(1), ignored);
}

// Nearly all of a build's commands do, and they are spared the question.
bool plainly_stops_before_link(const Arguments& words) {
  for (size_t index = 0; index < words.size(); ++index) {
    const bool is_value =
        index > 0 &&
        (words[index - 1].starts_with("-X") ||
         is_one_of(words[index - 1], {"-o", "-MF", "-MT", "-MQ", "-mllvm", "--for-linker"}));
    if (!is_value && is_one_of(words[index], {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"}))
      return true;
  }
  return false;
}

// Each is a program and its arguments.
std::vector<Arguments> jobs_of(const char* clang, const Arguments& arguments) {
  Arguments command{clang, "-###"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::vector<Arguments> jobs;
  std::istringstream lines(ask_program(command).errors);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(" \"")) continue;
    llvm::BumpPtrAllocator memory;
    llvm::StringSaver saver(memory);
    llvm::SmallVector<const char*> words;
    llvm::cl::TokenizeGNUCommandLine(line, saver, words);
    jobs.push_back(with_response_files_read({words.begin(), words.end()}));
  }
  return jobs;
}

}  // namespace

bool has_any(const Arguments& words, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return is_one_of(word, wanted); });
}

Invocation read_invocation(const Arguments& arguments) {
  Invocation invocation;
  invocation.words = with_response_files_read(arguments);
  std::ranges::copy_if(invocation.words, std::back_inserter(invocation.callcap_arguments), is_ours);
  // Response files exist to keep a command short, so they stay unless they hide an option of ours
  // or cannot be read again.
  const bool all_in_sight =
      std::ranges::count_if(arguments, is_ours) == std::ssize(invocation.callcap_arguments) &&
      std::ranges::none_of(arguments, names_pipe);
  std::istringstream inherited(getenv(kInheritedVariable) != nullptr ? getenv(kInheritedVariable)
                                                                     : "");
  for (std::string word; std::getline(inherited, word);)
    invocation.callcap_arguments.push_back(word);
  std::ranges::remove_copy_if(all_in_sight ? arguments : invocation.words,
                              std::back_inserter(invocation.clang_arguments), is_ours);
  return invocation;
}

void pass_on_options(const Invocation& invocation) {
  std::string lines;
  for (const std::string& word : invocation.callcap_arguments) {
    const auto file = exclusion_file_in(word);
    lines += (file ? word.substr(0, word.find('=') + 1) + std::filesystem::absolute(*file).string()
                   : word) +
             '\n';
  }
  set_variable(kInheritedVariable, lines);
}

std::optional<std::string> exclusion_file_in(const std::string& argument) {
  constexpr std::string_view kOption = "--callcap-exclude-from=";
  if (!argument.starts_with(kOption)) return std::nullopt;
  return std::string(trimmed(argument.substr(kOption.size())));
}

std::optional<Link> find_link(const char* clang, const Invocation& invocation) {
  if (plainly_stops_before_link(invocation.words)) return std::nullopt;
  for (const Arguments& job : jobs_of(clang, invocation.clang_arguments)) {
    const auto emulation = std::ranges::find(job, "-m");
    if (job.end() - emulation < 2) continue;
    const auto* architecture =
        std::ranges::find(kArchitectures, emulation[1], &Architecture::emulation);
    if (architecture == std::end(kArchitectures)) continue;
    if (has_any(job, {"-r", "-i", "-Ur", "--relocatable", "-relocatable"})) break;
    const bool is_program = !has_any(job, {"-shared", "--shared", "-Bshareable"});
    const LinkerState state = linker_state_after(job);
    const bool is_static = is_program && (!has_any(job, {"-dynamic-linker", "--dynamic-linker"}) ||
                                          state.has_static_libc ||
                                          (state.takes_only_archives && !state.has_shared_libc));
    const bool links_libc_by_hand = has_any(
        invocation.words, {"-nodefaultlibs", "-nostdlib", "--no-standard-libraries", "-nolibc"});
    return Link{
        .architecture = architecture,
        .is_static = is_static,
        .is_program = is_program,
        .is_freestanding = is_static && !state.has_static_libc && !state.has_shared_libc,
        .wants_archives = state.takes_only_archives,
        .has_open_group = state.has_open_group,
        .is_probe_by_cmake = std::ranges::any_of(
            job,
            [](const std::string& word) { return word.find("CompilerABI.") != std::string::npos; }),
        .own_libc = links_libc_by_hand ? state.system_libraries : Arguments()};
  }
  return std::nullopt;
}

}  // namespace callcap::toolchain
