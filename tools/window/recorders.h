// Takes processes into a window that have a recording of their own. That goes on as before, and
// the window is the difference between two copies of it.
#pragma once

#include <set>

#include "tools/sampler/process_search.h"
#include "tools/window/source.h"

namespace callcap::window {

class Recorders {
 public:
  explicit Recorders(Target& target) : target_(target) {}
  Recorders(const Recorders&) = delete;
  Recorders& operator=(const Recorders&) = delete;
  ~Recorders() { withdraw(); }

  // Notes that process, if it is such a one.
  void inspect(uint32_t pid);
  [[nodiscard]] bool is_empty() const { return recordings_.empty(); }
  [[nodiscard]] bool has(uint32_t pid) const { return pids_.contains(pid); }

  // Takes in those that were noted, and those that have started in the window since.
  void look(const recording::Run& run, const Welcome& welcome);
  // The next look searches, however long a process has been awaited.
  void search_anew();
  void withdraw();

 private:
  struct OwnRecording {
    std::shared_ptr<format::Control> control;
    IpcNamespace* space = nullptr;
    uint32_t first_pid = 0;  // As it calls itself.
    uint32_t witness = 0;
    std::vector<recording::ProcessFile> noted{};
    std::map<uint32_t, bool> is_taken{};  // By the serial of each process that was looked at.
    sampler::ProcessSearch search{};
  };
  class Memory;

  void take_in(OwnRecording& own, const recording::ProcessFile& file, bool is_noted,
               const recording::Run& run, const Welcome& welcome);

  Target& target_;
  std::set<uint32_t> pids_;
  std::map<std::filesystem::path, OwnRecording> recordings_;
  std::vector<std::pair<std::weak_ptr<Memory>, OwnRecording*>> members_;
};

}  // namespace callcap::window
