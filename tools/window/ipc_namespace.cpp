#include "tools/window/ipc_namespace.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "common/recording/shared/tasks.h"
#include "common/support/failure.h"

namespace callcap::window {
namespace {

std::string path_of(uint32_t pid, const char* kind) {
  return fmt::format("/proc/{}/ns/{}", live_thread_of(pid), kind);
}

// In a container, root may lack the right to other users' segments, but can take on their id. The
// system call does that for this thread alone.
template <class Action>
bool try_also_as(uint32_t user, Action action) {
  if (action()) return true;
  if (geteuid() != 0 || sys::call(SYS_setresuid, -1, user, -1) != 0) return false;
  const bool is_done = action();
  sys::call(SYS_setresuid, -1, 0, -1);
  return is_done;
}

}  // namespace

uint64_t IpcNamespace::number_of(uint32_t pid) {
  struct stat status{};
  return stat(path_of(pid, "ipc").c_str(), &status) == 0 ? status.st_ino : 0;
}

void IpcNamespace::prepare_for(uint32_t pid) {
  if (geteuid() != 0 && number_of(pid) != number_of(sys::pid()))
    setns(sys::File(path_of(pid, "user").c_str(), O_RDONLY).fd(), CLONE_NEWUSER);
}

IpcNamespace::IpcNamespace(uint32_t pid)
    : number_(number_of(pid)), file_(path_of(pid, "ipc").c_str(), O_RDONLY) {}

bool IpcNamespace::enter() {
  static uint64_t current = number_of(sys::pid());
  if (current != number_ && setns(file_.fd(), CLONE_NEWIPC) == 0) current = number_;
  return current == number_;
}

std::vector<Segment> IpcNamespace::list() {
  std::vector<Segment> all;
  if (!enter()) return all;
  SegmentList segments;
  for (Segment segment{}; segments.next(segment);) all.push_back(segment);
  return all;
}

std::unique_ptr<Attachment> IpcNamespace::attach(const Segment& segment) {
  void* address = nullptr;
  if (!enter() || !try_also_as(segment.owner,
                               [&] { return (address = attach_segment(segment.id)) != nullptr; }))
    return nullptr;
  // A helper that is forked from here would keep it alive.
  sys::call(SYS_madvise, address, segment.size, MADV_DONTFORK);
  return std::make_unique<Attachment>(address, segment.size);
}

void IpcNamespace::remove(const Segment& segment) {
  if (enter()) try_also_as(segment.owner, [&] { return remove_segment(segment.id); });
}

uint32_t IpcNamespace::witness() {
  if (witness_ != 0) return witness_;
  const int id =
      enter() ? create_segment(format::SegmentKind::kWitness, sys::kSmallestPage) : -EPERM;
  void* address = id >= 0 ? sys::mapping_or_null(sys::call(SYS_shmat, id, 0, SHM_RDONLY)) : nullptr;
  if (id >= 0) remove_segment(id);
  if (address == nullptr)
    throw Failure(
        "cannot make a segment of shared memory: {}; `ipcs -m` lists those in use, and "
        "kernel.shmmni is their limit",
        std::strerror(id < 0 ? -id : ENOMEM));
  sys::call(SYS_madvise, address, sys::kSmallestPage, MADV_DONTFORK);
  witness_segment_ = std::make_unique<Attachment>(address, sys::kSmallestPage);
  return witness_ = id + 1;
}

bool IpcNamespace::is_wanted_by_another(uint32_t witness) {
  return witness != 0 && witness != witness_ && enter() && is_window_wanted(witness);
}

}  // namespace callcap::window
