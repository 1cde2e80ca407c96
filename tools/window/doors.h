// Asks processes in standby to record, and finds the shared memory that they record into.
#pragma once

#include <set>

#include "tools/window/source.h"

namespace callcap::window {

class Doors {
 public:
  explicit Doors(Target& target) : target_(target) {}
  Doors(const Doors&) = delete;
  Doors& operator=(const Doors&) = delete;
  ~Doors() { withdraw(); }

  // Looks for new doors and memory. Once there is a request, it makes that at each new door.
  void look(const Welcome& welcome = {});
  [[nodiscard]] bool has(uint32_t pid) const;
  [[nodiscard]] bool is_empty() const { return doors_.empty(); }

  // `settings` are as in format::Request.
  void request(const recording::Run& run, std::string settings);
  void withdraw();
  // After that, and once the members are saved. A process that makes no call cannot do it itself.
  void free_idle_memory();

 private:
  using Key = std::pair<IpcNamespace*, int>;
  struct KnownDoor {
    uint32_t pid;
    std::unique_ptr<Attachment> attachment;
    bool is_asked = false;
  };
  class Memory;

  void look_at_door(IpcNamespace& space, const Segment& segment);
  void look_at_memory(IpcNamespace& space, const Segment& segment, const Welcome& welcome);
  void ask(IpcNamespace& space, KnownDoor& known);

  Target& target_;
  const recording::Run* run_ = nullptr;
  std::string settings_;
  bool is_withdrawn_ = false;
  std::map<Key, KnownDoor> doors_;
  std::map<Key, std::shared_ptr<Memory>> memories_;
  std::set<Key> foreign_;
};

}  // namespace callcap::window
