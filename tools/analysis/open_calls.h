// Finds the calls that a crash, a kill, an exit or a live read has caught in mid-course.
#pragma once

#include <unordered_map>

#include "tools/analysis/flow.h"
#include "tools/analysis/lifetime.h"

namespace callcap::analysis {

class OpenCalls {
 public:
  OpenCalls(const reader::RawProcess& process, const FunctionTable& functions);

  // The segments in which a call of this node may stand. Empty if none is open, or if it stands
  // where its counters allow for that.
  [[nodiscard]] std::vector<uint32_t> places_in(reader::NodeIndex node, const Code& code,
                                                const Flow& flow) const;

 private:
  struct OpenCall {
    std::string callee;  // Empty if unknown.
    bool is_innermost = false;
  };

  std::unordered_map<reader::NodeIndex, OpenCall> calls_;
  bool has_ended_itself_;
  bool has_one_thread_left_;
};

}  // namespace callcap::analysis
