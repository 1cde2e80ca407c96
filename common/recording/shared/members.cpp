#include "common/recording/shared/members.h"

#include "common/recording/shared/liveness.h"
#include "common/recording/shared/process_view.h"

namespace callcap {
namespace {

// Reads the lines of /proc/TASK/maps, keeping only the permissions and the file's base name.
class MapsReader {
 public:
  explicit MapsReader(const char* path) : file_(path, O_RDONLY) {}

  [[nodiscard]] int error() const { return file_.error(); }

  // The base name of the next file that is mapped writable, or null at the end.
  const char* next_writable_file() {
    line_.clear();
    bool writable = false;
    for (char character = 0; read(character);) {
      if (character == '\n' && writable) return line_.c_str();
      if (character == '/' && !writable)
        writable = text::find_after(line_.c_str(), " rw-") != nullptr;
      if (character == '\n' || character == '/') {
        line_.clear();
      } else {
        line_ << character;
      }
    }
    return nullptr;
  }

 private:
  bool read(char& character) {
    if (position_ == filled_) {
      position_ = 0;
      filled_ = file_.read(buffer_, sizeof buffer_);
    }
    if (filled_ <= 0) return false;
    character = buffer_[position_++];
    return true;
  }

  sys::File file_;
  long filled_ = 0;
  long position_ = 0;
  text::Buffer<128> line_;
  char buffer_[1024];
};

// For a process whose mappings are hidden: a file that is in use, and bears its id and start time.
Membership find_by_identity(const char* directory, const TaskIds& ids) {
  const uint64_t start_time = start_time_of(ids.visible_pid);
  DirectoryReader files(directory);
  for (ProcessFileName name; files.next_process_file(name);) {
    if (name.pid != ids.own_pid || !is_running(directory, name)) continue;
    text::Path path;
    name.write_path(directory, path);
    const format::Identity identity = read_identity(sys::File(path.c_str(), O_RDONLY | O_NOFOLLOW));
    if (identity.start_time == start_time) return {ids, identity.pid_namespace, name.serial};
  }
  return {};
}

}  // namespace

Mappings find_mappings(uint32_t visible_pid, uint32_t own_pid, uint64_t recording_id) {
  ProcPath path;
  MapsReader maps(proc_path(path, live_thread_of(visible_pid), "maps"));
  Mappings mappings{.are_hidden = maps.error() == EACCES};
  while (const char* file = maps.next_writable_file()) {
    ProcessFileName name;
    if (!name.parse(file) || name.recording_id != recording_id) continue;
    mappings.has_any = true;
    if (name.pid == own_pid && name.serial > mappings.own_serial) mappings.own_serial = name.serial;
  }
  return mappings;
}

Membership find_member(const char* directory, uint64_t recording_id, uint32_t task) {
  const TaskIds ids = ids_of(task);
  if (ids.visible_pid == 0) return {};
  const Mappings mappings = find_mappings(ids.visible_pid, ids.own_pid, recording_id);
  if (mappings.are_hidden) return find_by_identity(directory, ids);
  if (!mappings.has_any) return {};
  return {ids, pid_namespace_of(live_thread_of(ids.visible_pid)), mappings.own_serial};
}

}  // namespace callcap
