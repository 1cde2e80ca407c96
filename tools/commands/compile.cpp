#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/support/failure.h"
#include "common/support/process.h"
#include "tools/commands/commands.h"
#include "tools/toolchain/cargo.h"
#include "tools/toolchain/flags.h"

namespace callcap::commands {

namespace {

Words command_for(const char* clang, const Words& arguments) {
  const toolchain::Invocation invocation = toolchain::read_invocation(arguments);
  Words command{clang};
  const auto append = [&](const Words& words) {
    command.insert(command.end(), words.begin(), words.end());
  };
  const bool is_for_driver = arguments.empty() || !arguments.front().starts_with("-cc1");
  const auto link = is_for_driver ? toolchain::find_link(clang, invocation) : std::nullopt;
  if (!is_for_driver || toolchain::is_part_of_cargo_itself() || (link && link->is_freestanding)) {
    append(invocation.clang_arguments);
    return command;
  }
  append(toolchain::compile_flags(invocation, true));
  append(invocation.clang_arguments);
  // What follows "--" is all files.
  const Words files(std::ranges::find(command, "--"), command.end());
  command.resize(command.size() - files.size());
  append(toolchain::dependency_flags(invocation));
  if (link) append(toolchain::allowed_to_go_unused(toolchain::link_flags(*link)));
  append(files);
  return command;
}

[[noreturn]] void execute(Words command) {
  execvp(command.front().c_str(), as_argv(command).data());
  throw Failure("cannot run {}: {}; install it for Clang {}, for which this callcap was built",
                command.front(), std::strerror(errno), CALLCAP_LLVM_VERSION);
}

}  // namespace

int compile(const char* clang, const Words& arguments) { execute(command_for(clang, arguments)); }

int compile_fortran(const Words& arguments) {
  const std::filesystem::path clang = CALLCAP_CLANG;
  // It has had both names.
  std::string flang = clang.parent_path() / "flang";
  if (!std::filesystem::exists(flang)) flang += "-new";
  if (!std::filesystem::exists(flang))
    throw Failure("there is no Flang beside {}; install flang-{}", CALLCAP_CLANG,
                  std::atoi(CALLCAP_LLVM_VERSION));
  const toolchain::Invocation invocation = toolchain::read_invocation(arguments);
  Words command = toolchain::prepare_flang(invocation);
  command.insert(command.begin(), flang);
  command.insert(command.end(), invocation.clang_arguments.begin(),
                 invocation.clang_arguments.end());
  if (const auto link = toolchain::find_link(flang.c_str(), invocation))
    std::ranges::copy(toolchain::without_xlinker(toolchain::link_flags(*link)),
                      std::back_inserter(command));
  execute(std::move(command));
}

int cargo(const Words& arguments) { execute(toolchain::prepare_cargo(arguments)); }

int compile_rust(const Words& command) { execute(toolchain::prepare_rustc(command)); }

int run_llvm_tool(const std::string& name, Words arguments) {
  // The scanner does not run the compiler that it is given, but does what that would.
  const auto compiler = std::ranges::find_if(arguments, [](const std::string& word) {
    return word.ends_with("callcap-cc") || word.ends_with("callcap-c++");
  });
  if (name == "clang-scan-deps" && compiler != arguments.end()) {
    const Words command = command_for(compiler->ends_with("cc") ? CALLCAP_CLANG : CALLCAP_CLANGXX,
                                      {compiler + 1, arguments.end()});
    arguments.erase(compiler, arguments.end());
    arguments.insert(arguments.end(), command.begin(), command.end());
  }
  arguments.insert(arguments.begin(), std::filesystem::path(CALLCAP_CLANG).replace_filename(name));
  execute(std::move(arguments));
}

}  // namespace callcap::commands
