#include "plugin/base/command_line.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

namespace callcap::plugin {

const std::vector<std::string>& compiler_arguments() {
  static const std::vector<std::string> kArguments = [] {
    llvm::BumpPtrAllocator memory;
    llvm::StringSaver saver(memory);
    llvm::SmallVector<const char*> words;
    std::ifstream file("/proc/self/cmdline");
    for (std::string word; std::getline(file, word, '\0');)
      words.push_back(saver.save(word).begin());
    llvm::cl::ExpandResponseFiles(saver, llvm::cl::TokenizeGNUCommandLine, words);
    return std::vector<std::string>(words.begin(), words.end());
  }();
  return kArguments;
}

std::string with_prefix_mapped(const std::string& path) {
  std::error_code ignored;
  const std::string here = std::filesystem::current_path(ignored).string();
  std::string mapped = path;
  for (const llvm::StringRef argument : compiler_arguments()) {
    const auto [option, value] = argument.split('=');
    auto [from, to] = value.split('=');
    if (option == "-ffile-compilation-dir" || option == "-fdebug-compilation-dir") {
      if (value == here) continue;
      to = value;
      from = here;
    } else if (option != "-ffile-prefix-map" && option != "-fdebug-prefix-map") {
      continue;
    }
    if (path.starts_with(from.str())) mapped = to.str() + path.substr(from.size());
  }
  return std::filesystem::path(mapped).lexically_normal().string();
}

bool has_optimization_profile() {
  return std::ranges::any_of(compiler_arguments(), [](const std::string& argument) {
    return argument.starts_with("-fprofile-use") || argument.starts_with("-fprofile-generate") ||
           argument.starts_with("-fprofile-instr-use") ||
           argument.starts_with("-fprofile-instrument-use") ||
           argument == "-fprofile-instrument=llvm";
  });
}

}  // namespace callcap::plugin
