// A process and all that descend from it. One that has lost its parent since still counts.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace callcap::window {

class Descendants {
 public:
  explicit Descendants(uint32_t root) : known_{{root, true}} {}

  bool includes(uint32_t pid);
  void add(uint32_t pid) { known_[pid] = true; }
  // Those that run now.
  std::vector<uint32_t> list();

 private:
  std::map<uint32_t, bool> known_;
};

}  // namespace callcap::window
