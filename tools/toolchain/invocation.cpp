#include "tools/toolchain/invocation.h"

#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <algorithm>
#include <string_view>

namespace callcap::toolchain {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool takes_next_word(std::string_view option) {
  return is_one_of(option, {"-o",
                            "-x",
                            "-I",
                            "-L",
                            "-D",
                            "-U",
                            "-B",
                            "-T",
                            "-u",
                            "-z",
                            "-e",
                            "-MF",
                            "-MT",
                            "-MQ",
                            "-MJ",
                            "-include",
                            "-imacros",
                            "-isystem",
                            "-iquote",
                            "-idirafter",
                            "-isysroot",
                            "-target",
                            "-Xclang",
                            "-Xlinker",
                            "-Xassembler",
                            "-mllvm",
                            "--sysroot",
                            "--param",
                            "-include-pch",
                            "-Xpreprocessor",
                            "--config",
                            "-resource-dir",
                            "--serialize-diagnostics"});
}

// The result of a partial link is an object, which gets the runtime when it is linked again.
bool stops_before_final_link(std::string_view option) {
  return is_one_of(option, {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--precompile",
                            "--analyze", "-r", "-Wl,-r", "-Wl,--relocatable"});
}

// Also by way of -Wl.
bool asks_for_library(const std::string& word) {
  const std::string list = word + ",";
  return list.find("-shared,") != std::string::npos ||
         list.find("-Bshareable,") != std::string::npos;
}

bool is_header(const std::string& file, std::string_view language) {
  if (language != "none") return language.ends_with("-header");
  return is_one_of(std::filesystem::path(file).extension().native(),
                   {".h", ".hh", ".hpp", ".hxx", ".H"});
}

Arguments with_response_files_read(const Arguments& arguments) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  llvm::cl::ExpandResponseFiles(saver, llvm::cl::TokenizeGNUCommandLine, words);
  return {words.begin(), words.end()};
}

bool is_ours(const std::string& word) { return word.starts_with("--callcap-"); }

}  // namespace

Invocation read_invocation(const Arguments& arguments) {
  const Arguments words = with_response_files_read(arguments);
  Invocation invocation;
  std::ranges::copy_if(words, std::back_inserter(invocation.callcap_arguments), is_ours);
  // Response files exist to keep a command short, so they stay unless they hide an option of ours.
  const bool all_in_sight =
      std::ranges::count_if(arguments, is_ours) == std::ssize(invocation.callcap_arguments);
  std::ranges::remove_copy_if(all_in_sight ? arguments : words,
                              std::back_inserter(invocation.clang_arguments), is_ours);

  std::string language = "none";
  bool stops_early = false;
  bool has_linker_input = false;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (takes_next_word(word)) {
      if (++index < words.size() && word == "-x") language = words[index];
    } else if (word.starts_with("-x")) {
      language = word.substr(2);
    } else if (word == "-m32" || word == "-m64") {
      invocation.architecture = word == "-m32" ? Architecture::kI386 : Architecture::kX86_64;
    } else if (is_one_of(word, {"-static", "--static", "-static-pie"})) {
      invocation.is_static = true;
    } else if (word == "-" || !word.starts_with('-') || word.starts_with("-l")) {
      invocation.has_inputs = true;
      has_linker_input |= word.starts_with("-l") || !is_header(word, language);
    }
    stops_early |= stops_before_final_link(word);
  }
  invocation.links = has_linker_input && !stops_early;
  invocation.links_program = invocation.links && std::ranges::none_of(words, asks_for_library);
  return invocation;
}

}  // namespace callcap::toolchain
