#include "common/members.h"

#include "format/recording.h"

namespace callcap {
namespace {

text::Buffer<48>& write_proc_path(text::Buffer<48>& path, uint32_t task, const char* file) {
  return path << "/proc/" << task << '/' << file;
}

// Reads the lines of /proc/TASK/maps, keeping only the permissions and the file's base name.
class MapsReader {
 public:
  explicit MapsReader(const char* path) : file_(path, O_RDONLY) {}

  // The base name of the next file that is mapped shared and writable, or null at the end.
  const char* next_shared_file() {
    line_.clear();
    bool shared = false;
    for (char character = 0; read(character);) {
      if (character == '\n' && shared) return line_.c_str();
      if (character == '/' && !shared)
        shared = text::find_after(line_.c_str(), " rw-s ") != nullptr;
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

uint32_t process_of(uint32_t task) {
  text::Buffer<48> path;
  char status[256];
  sys::read_text(write_proc_path(path, task, "status").c_str(), status);
  const char* number = text::find_after(status, "\nTgid:\t");
  return number != nullptr ? static_cast<uint32_t>(text::read_number(number)) : 0;
}

// A process whose first thread has exited shows its mappings only through its other threads.
uint32_t live_thread_of(uint32_t pid) {
  if (is_live_task(pid)) return pid;
  text::Buffer<48> path;
  DirectoryReader threads(write_proc_path(path, pid, "task").c_str());
  while (const char* name = threads.next()) {
    const auto tid = static_cast<uint32_t>(text::read_number(name));
    if (is_live_task(tid)) return tid;
  }
  return 0;
}

}  // namespace

bool ProcessFileName::parse(const char* name) {
  pid = static_cast<uint32_t>(text::read_number(name));
  if (*name++ != '-') return false;
  serial = static_cast<uint32_t>(text::read_number(name));
  if (*name++ != '-') return false;
  recording_id = text::read_number(name, 16);
  const char* rest = text::after(name, format::kProcessSuffix);
  return rest != nullptr && (*rest == '\0' || text::equal(rest, " (deleted)"));
}

void ProcessFileName::write_path(const char* directory, text::Path& path) const {
  path.clear();
  path << directory << '/' << pid << '-' << serial << '-' << text::Hex{recording_id}
       << format::kProcessSuffix;
}

const char* DirectoryReader::next() {
  constexpr long kLengthOffset = 16;  // In struct linux_dirent64.
  constexpr long kNameOffset = 19;
  for (;;) {
    if (position_ == filled_) {
      position_ = 0;
      filled_ = sys::call(SYS_getdents64, file_.fd(), entries_, sizeof entries_);
    }
    if (filled_ <= 0) return nullptr;
    const char* entry = entries_ + position_;
    position_ += *reinterpret_cast<const uint16_t*>(entry + kLengthOffset);
    const char* name = entry + kNameOffset;
    if (!text::equal(name, ".") && !text::equal(name, "..")) return name;
  }
}

bool DirectoryReader::next_process_file(ProcessFileName& name) {
  while (const char* entry = next()) {
    if (name.parse(entry)) return true;
  }
  return false;
}

bool is_live_task(uint32_t task) {
  text::Buffer<48> path;
  char stat[256];
  if (sys::read_text(write_proc_path(path, task, "stat").c_str(), stat) == 0) return false;
  // The flags are the seventh field after the name, which may itself hold spaces and brackets.
  const char* field = text::after_last(stat, ')');
  for (int skipped = 0; skipped < 7 && field != nullptr; ++skipped) {
    field = text::find_after(field, " ");
  }
  constexpr uint64_t kExitingFlag = 4;
  return field != nullptr && (text::read_number(field) & kExitingFlag) == 0;
}

Membership find_member(uint64_t recording_id, uint32_t task) {
  Membership member;
  const uint32_t pid = process_of(task);
  const uint32_t thread = pid != 0 ? live_thread_of(pid) : 0;
  if (thread == 0) return member;
  text::Buffer<48> path;
  MapsReader maps(write_proc_path(path, thread, "maps").c_str());
  while (const char* file = maps.next_shared_file()) {
    ProcessFileName name;
    if (!name.parse(file) || name.recording_id != recording_id) continue;
    member.pid = pid;
    if (name.pid == pid && name.serial > member.serial) member.serial = name.serial;
  }
  return member;
}

bool is_running(const ProcessFileName& name) {
  const Membership member = find_member(name.recording_id, name.pid);
  return member.pid == name.pid && member.serial == name.serial;
}

bool has_live_member(const char* directory) {
  DirectoryReader files(directory);
  for (ProcessFileName name; files.next_process_file(name);) {
    if (is_running(name)) return true;
  }
  return false;
}

}  // namespace callcap
