// A way for processes to take part in a window.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "tools/window/descendants.h"
#include "tools/window/ipc_namespace.h"
#include "tools/window/member.h"

namespace callcap::window {

// What the ways have in common.
struct Target {
  uint32_t pid;
  Descendants descendants{pid};
  std::map<uint64_t, IpcNamespace> namespaces{};
  std::map<uint32_t, std::string> left_out{};  // Why, by pid.

  // Where it is not known, ours stands in.
  IpcNamespace& namespace_of(uint32_t member) {
    if (IpcNamespace::number_of(member) == 0) member = sys::pid();
    return namespaces.try_emplace(IpcNamespace::number_of(member), member).first->second;
  }
};

// Is told of each process as it begins to record.
using Welcome = std::function<void(const std::shared_ptr<Member>&)>;

inline constexpr const char* kBeingRecorded =
    "is already being recorded; wait for that `callcap record` or `callcap top` to end";

}  // namespace callcap::window
