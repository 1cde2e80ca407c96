// Gives the time in code without hooks and in the kernel its rows, and the time of lines its table.
#pragma once

#include "tools/analysis/times.h"
#include "tools/model/dealer.h"

namespace callcap::analysis {

// For a row of time in code without hooks.
Function library_function(const reader::RawSamples& samples);

class LibraryRows {
 public:
  LibraryRows(const RawProcess& process, const KernelProfile& kernel, FunctionTable& functions)
      : process_(process), kernel_(kernel), functions_(functions) {}

  // Moves what the share has spent outside its function from `path` to rows below it.
  void add(const TimeShare& share, PathIndex path, CallTree& tree);

  // What has run with no function with hooks on its stack, under "[outside]". Empty if that is
  // no more than the starts and ends of threads.
  CallTree outside_time(bool with_rows);

 private:
  Dealer& dealer_for(const TimeShare& share);

  const RawProcess& process_;
  const KernelProfile& kernel_;
  FunctionTable& functions_;
  std::map<std::pair<uint32_t, NodeIndex>, Dealer>
      dealers_;  // By site, and by node if it has its own.
};

// By thread. Without library rows, a line has the time of its calls into libraries too.
std::vector<LineTimes> find_line_times(const RawProcess& process, const Times& times,
                                       FunctionTable* library_rows);

}  // namespace callcap::analysis
