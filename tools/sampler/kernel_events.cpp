#include "tools/sampler/kernel_events.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "common/base/atomics.h"
#include "tools/sampler/task_files.h"

namespace callcap::sampler {
namespace {

// A sample takes about 10 microseconds on a virtual machine. The odd number keeps it out of step
// with the program's own timers.
constexpr uint64_t kUsualIntervalNs = 997'000;
constexpr uint64_t kShortestIntervalNs = 97'000;
constexpr uint32_t kStackBytes = 8192;
// The kernel lets every user lock the larger size for each processor.
constexpr size_t kLargestRing = 512 << 10;
constexpr size_t kSmallestRing = 32 << 10;

int open_event(perf_event_attr* attributes, uint32_t tid, int processor) {
  const long fd =
      syscall(SYS_perf_event_open, attributes, tid, processor, -1, PERF_FLAG_FD_CLOEXEC);
  return fd >= 0 ? static_cast<int>(fd) : -errno;
}

// A seccomp filter may kill for the call, as those of systemd do.
bool survives_call() {
  if (prctl(PR_GET_SECCOMP) == 0) return true;
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    open_event(nullptr, 0, -1);
    _exit(0);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

// Reads the fields of one record in turn.
class Fields {
 public:
  explicit Fields(Bytes record) : rest_(record) {}

  Bytes take(uint64_t size) {
    const Bytes taken = rest_.first(std::min<uint64_t>(size, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }
  template <class T = uint64_t>
  T next() {
    return copy_of<T>(take(sizeof(T)));
  }

 private:
  Bytes rest_;
};

// False for a thread that is ending, and has nothing left outside the kernel.
bool decode_sample(Fields fields, bool is_in_kernel, KernelEvent& event) {
  KernelEvent::Sample sample;
  const uint64_t pc = fields.next();
  if (is_in_kernel) sample.kernel_pc = pc;
  event.pid = fields.next<uint32_t>();
  sample.tid = fields.next<uint32_t>();
  event.time_ns = fields.next<int64_t>();
  const uint64_t abi = fields.next();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return false;
  sample.user.is_64_bit = abi == PERF_SAMPLE_REGS_ABI_64;
  sample.user.registers = fields.next<binaries::arch::Registers>();
  const Bytes stack = fields.take(fields.next());
  sample.user.stack.assign(stack.data(), std::min<uint64_t>(fields.next(), stack.size()));
  event.what = std::move(sample);
  return true;
}

// False for one that is of no use. perf_event_open(2) has the layouts.
bool decode(Bytes record, KernelEvent& event) {
  Fields fields(record);
  const auto header = fields.next<perf_event_header>();
  if (header.type == PERF_RECORD_SAMPLE)
    return decode_sample(
        fields, (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER, event);
  event.time_ns = copy_of<int64_t>(record.last(sizeof(int64_t)));
  event.pid = fields.next<uint32_t>();
  const auto second = fields.next<uint32_t>();
  if (header.type == PERF_RECORD_MMAP2) {
    binaries::Mapping mapping;
    mapping.begin = fields.next();
    mapping.end = mapping.begin + fields.next();
    mapping.offset = fields.next();
    fields.next();  // The device.
    mapping.inode = fields.next();
    fields.take(2 * sizeof(uint64_t));  // The inode's generation, the rights and the flags.
    mapping.path = text_in(fields.take(record.size()), 0);
    event.what = std::move(mapping);
    return true;
  }
  if (header.type == PERF_RECORD_FORK) event.what = KernelEvent::Fork{second};
  if (header.type == PERF_RECORD_COMM) event.what = KernelEvent::Exec();
  if (header.type == PERF_RECORD_LOST) event.what = KernelEvent::Loss{fields.next()};
  return header.type == PERF_RECORD_LOST ||
         (header.type == PERF_RECORD_FORK && second != event.pid) ||
         (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0);
}

}  // namespace

KernelEvents::KernelEvents(uint32_t frequency)
    : rings_(get_nprocs_conf()), ring_size_(kLargestRing) {
  attributes_.type = PERF_TYPE_SOFTWARE;
  attributes_.size = sizeof attributes_;
  attributes_.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes_.sample_period =
      frequency != 0 ? std::max(kUsualIntervalNs * 1000 / frequency, kShortestIntervalNs)
                     : kUsualIntervalNs;
  attributes_.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                            PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes_.sample_regs_user = binaries::arch::kSampledRegisters;
  attributes_.sample_stack_user = kStackBytes;
  attributes_.inherit = attributes_.exclude_hv = attributes_.sample_id_all = 1;
  attributes_.mmap = attributes_.mmap2 = attributes_.task = 1;
  attributes_.comm = attributes_.comm_exec = 1;
  attributes_.use_clockid = 1;
  attributes_.clockid = CLOCK_REALTIME;
  // Nobody waits to be woken.
  attributes_.watermark = 1;
  attributes_.wakeup_watermark = UINT32_MAX;
}

KernelEvents::~KernelEvents() {
  for (const Ring& ring : rings_) {
    if (ring.page != nullptr) munmap(ring.page, getpagesize() + ring.size);
  }
  for (const int fd : descriptors_) close(fd);
}

int KernelEvents::open(uint32_t tid, int processor) {
  const int fd = open_event(&attributes_, tid, processor);
  if (fd != -EACCES || attributes_.exclude_kernel != 0 || !descriptors_.empty()) return fd;
  attributes_.exclude_kernel = 1;
  return open_event(&attributes_, tid, processor);
}

// Other samplers of this user may have taken some of the memory that it may lock.
bool KernelEvents::map(Ring& ring) {
  for (ring.size = std::max<size_t>(ring_size_, getpagesize());; ring_size_ = ring.size /= 2) {
    void* page =
        mmap(nullptr, getpagesize() + ring.size, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
    if (page != MAP_FAILED) ring.page = static_cast<perf_event_mmap_page*>(page);
    if (page != MAP_FAILED || ring.size <= kSmallestRing) return ring.page != nullptr;
  }
}

int KernelEvents::follow(uint32_t tid) {
  static const bool kSurvives = survives_call();
  if (!kSurvives) return EPERM;
  int error = ENODEV;
  for (Ring& ring : rings_) {
    const int fd = open(tid, static_cast<int>(&ring - rings_.data()));
    if (fd == -ENODEV) continue;  // That processor is offline.
    if (fd < 0) return -fd;
    if (!may_keep_descriptor(fd)) return close(fd), EMFILE;
    descriptors_.push_back(fd);
    if (ring.page != nullptr) {
      ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring.fd);
    } else if (ring.fd = fd; !map(ring)) {
      descriptors_.pop_back();
      return close(fd), ENOMEM;
    }
    error = 0;
    sight_ = attributes_.exclude_kernel != 0 ? KernelSight::kUser : KernelSight::kAll;
  }
  return error;
}

void KernelEvents::read(std::vector<KernelEvent>& events) {
  std::string whole;
  for (const Ring& ring : rings_) {
    if (ring.page == nullptr) continue;
    const Bytes data(reinterpret_cast<const char*>(ring.page) + getpagesize(), ring.size);
    const uint64_t head = load(ring.page->data_head);
    for (uint64_t tail = ring.page->data_tail; tail < head;) {
      Bytes record = data.subspan(tail % ring.size);
      const size_t size =
          std::max<size_t>(copy_of<perf_event_header>(record).size, sizeof(uint64_t));
      if (size > record.size())
        record =
            whole.assign(record.data(), record.size()).append(data.data(), size - record.size());
      if (!decode(record.first(size), events.emplace_back())) events.pop_back();
      tail += size;
    }
    store(ring.page->data_tail, head);
  }
}

std::string why_kernel_refuses(int error) {
  int paranoia = 0;
  std::ifstream("/proc/sys/kernel/perf_event_paranoid") >> paranoia;
  if (error == EACCES && paranoia > 2)
    return fmt::format(
        "kernel.perf_event_paranoid is {}; set it to 2, or to 1 to see into the kernel too",
        paranoia);
  if (error == EACCES || error == EPERM)
    return "a sandbox forbids perf_event_open; allow that call in its seccomp profile, or give it "
           "CAP_PERFMON";
  if (error == ENOMEM)
    return "no locked memory is left; raise kernel.perf_event_mlock_kb or `ulimit -l`";
  if (error == EMFILE) return "no file descriptor is left; raise `ulimit -Hn`";
  return fmt::format("perf_event_open fails ({}); use a kernel with CONFIG_PERF_EVENTS",
                     std::strerror(error));
}

}  // namespace callcap::sampler
