// Moves processes that have ended into an archive, on a thread of its own.
//
// A process's files are removed only once the disk has its entry, and readers take a process that
// is in both places once. So neither a kill nor a power cut loses anything. The packer waits for
// the disk once for a batch of processes.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "common/recording/store/archive.h"
#include "common/recording/store/process_file.h"

namespace callcap::recording {

class Packer {
 public:
  // The caller must block all signals that it waits for.
  Packer(const std::filesystem::path& directory, format::Control& control);
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;
  // Finishes the work.
  ~Packer();

  // A small recording is left as it is.
  [[nodiscard]] bool is_worthwhile() const;

  // Its process has ended for certain, and nobody will write its files again.
  void take(ProcessFile file);

 private:
  [[nodiscard]] uint64_t small_size() const;
  void work();
  void pack_until_closed();
  void pack(const ProcessFile& file);
  void finish_batch();
  void shrink();
  void settle_account();

  std::filesystem::path path_;
  format::Control& control_;
  std::unique_ptr<ArchiveWriter> archive_;
  uint64_t paid_for_ = 0;
  std::vector<ProcessFile> batch_;  // In the archive, and not yet removed.
  uint64_t batch_size_ = 0;
  uint64_t least_weight_ = 0;  // Of a path that is kept.

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<ProcessFile> waiting_;
  bool is_closing_ = false;
  std::thread worker_;
};

}  // namespace callcap::recording
