#include "common/recording/shared/tasks.h"

#include "common/recording/shared/file_names.h"

namespace callcap {
namespace {

constexpr int kParentField = 4;
constexpr int kFlagsField = 9;
constexpr int kStartTimeField = 22;

// By the numbers of proc(5). False if there is no such task.
bool read_stat_field(const char* path, int number, uint64_t& value) {
  char stat[512];
  if (sys::read_text(path, stat) == 0) return false;
  // Field 2 is the name, which may itself hold spaces and brackets.
  const char* field = text::after_last(stat, ')');
  for (int skipped = 2; skipped < number && field != nullptr; ++skipped)
    field = text::find_after(field, " ");
  if (field != nullptr) value = text::read_number(field);
  return field != nullptr;
}

// The link reads "pid:[4026531836]".
uint32_t read_namespace(const char* path) {
  char link[32];
  const long length = sys::call(SYS_readlinkat, AT_FDCWD, path, link, sizeof link - 1);
  link[length > 0 ? length : 0] = '\0';
  const char* number = text::find_after(link, "[");
  return number != nullptr ? static_cast<uint32_t>(text::read_number(number)) : 0;
}

// Visits the start of each line. The list of a task's groups may be longer than any buffer.
template <class Visit>
void for_each_line(const char* path, Visit visit) {
  const sys::File file(path, O_RDONLY);
  char chunk[1024];
  char line[288];
  size_t length = 0;
  for (long count = 0; (count = file.read(chunk, sizeof chunk)) > 0;) {
    for (long index = 0; index < count; ++index) {
      if (chunk[index] != '\n') {
        if (length + 1 < sizeof line) line[length++] = chunk[index];
        continue;
      }
      line[length] = '\0';
      length = 0;
      if (!visit(line)) return;
    }
  }
}

// A line such as "NSpid:" lists an id for each namespace, the innermost last.
void read_last_number(const char* line, const char* key, uint32_t& last) {
  for (const char* at = text::after(line, key); at != nullptr && *at == '\t';)
    last = static_cast<uint32_t>(text::read_number(++at));
}

bool is_process(uint32_t candidate, uint32_t own_pid, const format::Identity& identity) {
  const TaskIds ids = ids_of(candidate);
  if (ids.visible_pid != candidate || ids.own_pid != own_pid) return false;
  // Anyone may read the start time, but it depends on the reader's time namespace.
  const uint32_t pid_namespace = pid_namespace_of(live_thread_of(candidate));
  return pid_namespace != 0 ? pid_namespace == identity.pid_namespace
                            : start_time_of(candidate) == identity.start_time;
}

template <class Wanted>
uint32_t find_task_in(const char* directory, Wanted is_wanted) {
  DirectoryReader tasks(directory);
  while (const char* name = tasks.next()) {
    const auto task = static_cast<uint32_t>(text::read_number(name));
    if (task != 0 && is_wanted(task)) return task;
  }
  return 0;
}

[[gnu::noinline]] TaskIds own_ids_in_proc() {
  char stat[16];
  sys::read_text("/proc/thread-self/stat", stat);
  const char* first_field = stat;
  return ids_of(static_cast<uint32_t>(text::read_number(first_field)));
}

}  // namespace

const char* proc_path(ProcPath& path, uint32_t task, const char* file) {
  path.clear();
  return (path << "/proc/" << task << '/' << file).c_str();
}

TaskIds ids_of(uint32_t task) {
  ProcPath path;
  TaskIds ids;
  for_each_line(proc_path(path, task, "status"), [&](const char* line) {
    read_last_number(line, "Tgid:", ids.visible_pid);
    read_last_number(line, "NStgid:", ids.own_pid);
    read_last_number(line, "NSpid:", ids.own_tid);
    return ids.own_tid == 0;
  });
  // A kernel without pid namespaces has neither of the last two lines.
  const uint32_t pid = ids.visible_pid;
  return ids.own_tid != 0 ? ids : TaskIds{pid, pid, pid != 0 ? task : 0};
}

uint64_t start_time_of(uint32_t pid) {
  ProcPath path;
  uint64_t time = 0;
  read_stat_field(proc_path(path, pid, "stat"), kStartTimeField, time);
  return time;
}

uint32_t parent_of(uint32_t pid) {
  ProcPath path;
  uint64_t parent = 0;
  read_stat_field(proc_path(path, pid, "stat"), kParentField, parent);
  return static_cast<uint32_t>(parent);
}

uint32_t pid_namespace_of(uint32_t task) {
  ProcPath path;
  return read_namespace(proc_path(path, task, "ns/pid"));
}

format::Identity own_identity() {
  format::Identity identity{};
  identity.pid_namespace = read_namespace("/proc/thread-self/ns/pid");
  read_stat_field("/proc/self/stat", kStartTimeField, identity.start_time);
  return identity;
}

uint32_t find_own_pid() {
  const uint32_t pid = sys::pid();
  return pid != 0 ? pid : own_ids_in_proc().own_pid;
}

uint32_t find_own_tid() {
  const uint32_t tid = sys::tid();
  return tid != 0 ? tid : own_ids_in_proc().own_tid;
}

uint32_t visible_pid(uint32_t own_pid, const format::Identity& identity) {
  if (identity.pid_namespace == 0 || is_process(own_pid, own_pid, identity)) return own_pid;
  // If /proc is that of the process's own namespace, it has no other id there.
  if (is_process(sys::pid(), sys::pid(), identity)) return 0;
  return find_task_in("/proc", [&](uint32_t task) { return is_process(task, own_pid, identity); });
}

uint32_t visible_tid(uint32_t visible_pid, uint32_t own_tid) {
  const auto is_it = [&](uint32_t task) {
    const TaskIds ids = ids_of(task);
    return ids.visible_pid == visible_pid && ids.own_tid == own_tid;
  };
  ProcPath path;
  return is_it(own_tid) ? own_tid : find_task_in(proc_path(path, visible_pid, "task"), is_it);
}

bool is_live_task(uint32_t task) {
  constexpr uint64_t kExitingFlag = 4;
  ProcPath path;
  uint64_t flags = 0;
  return read_stat_field(proc_path(path, task, "stat"), kFlagsField, flags) &&
         (flags & kExitingFlag) == 0;
}

uint32_t live_thread_of(uint32_t pid) {
  ProcPath path;
  return is_live_task(pid) ? pid : find_task_in(proc_path(path, pid, "task"), is_live_task);
}

}  // namespace callcap
