// The commands, each in a file of its own, and what the command line hands them.
// Each returns the exit status, or throws Failure.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "tools/load/question.h"

namespace callcap::commands {

using Words = std::vector<std::string>;

int compile(const char* clang, const Words& arguments);
int compile_fortran(const Words& arguments);
int cargo(const Words& arguments);
// As Cargo calls a wrapper: with rustc as the first word.
int compile_rust(const Words& command);
// Stands in for the tool of LLVM that a build looks for beside the compiler, under callcap's
// prefix.
int run_llvm_tool(const std::string& name, Words arguments);

struct FlagsOptions {
  bool compile = false;
  bool link = false;
  bool program = false;
  Words arguments;
};
int flags(const FlagsOptions& options);

struct RecordOptions {
  std::map<std::string, std::string> variables;
  bool no_kernel_samples = false;
  Words program;
  uint32_t pid = 0;
  std::string duration;
};
int record(const RecordOptions& options);

struct TextOptions {
  bool table = false;
  size_t width = 0;
  std::string names = "short";
};

struct ReportOptions {
  std::string directory;
  std::string view;
  Words source_maps;
  bool call_sites = false;
  TextOptions text;
  Filters filters;
};
int report(const ReportOptions& options);
Words view_names();

struct ExportOptions {
  std::string directory;
  std::string format;
  std::string metric;
  std::string output;
  Filters filters;
};
int export_profile(const ExportOptions& options);
Words format_names();

struct HtmlOptions {
  Words directories;
  std::string output = "callcap.html";
  bool with_source = false;
  Words source_maps;
  Filters filters;
};
int html(const HtmlOptions& options);

struct DiffOptions {
  std::string old_directory;
  std::string new_directory;
  Words old_runs;
  Words new_runs;
  std::string view = "tree";
  std::string format = "text";
  Words rules;
  bool literal = false;
  TextOptions text;
  Filters filters;
};
int diff(const DiffOptions& options);

struct MergeOptions {
  Words directories;
  std::string output;
};
int merge(const MergeOptions& options);

struct CtlOptions {
  std::string target;
  std::string action;
  Words arguments;
  std::string output;
  bool global = false;
  uint32_t process = 0;
  uint32_t thread = 0;
};
int ctl(const CtlOptions& options);

struct BrowseOptions {
  std::string directory;
  Words source_maps;
  Filters filters;
};
int browse(const BrowseOptions& options);

struct TopOptions {
  std::string target;
};
int top(const TopOptions& options);

struct SuggestOptions {
  std::string directory;
  std::string max_cost = "5%";
  std::string output;
};
int suggest(const SuggestOptions& options);

struct DoctorOptions {};
int doctor(const DoctorOptions& options);

struct CleanOptions {
  std::string directory;
  size_t keep = 1;
  bool all = false;
  bool dry_run = false;
};
int clean(const CleanOptions& options);

}  // namespace callcap::commands
