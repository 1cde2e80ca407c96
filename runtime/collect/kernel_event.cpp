#include "collect/kernel_event.h"

#include <sys/ioctl.h>

#include "common/sys.h"

namespace callcap::runtime {
namespace {

// Out of the way of the small numbers that programs expect to get.
constexpr int kLowestDescriptor = 512;

}  // namespace

int KernelEvent::open(const KernelCounter& counter) {
  const int opened = open_counter(counter);
  if (opened < 0) return -opened;
  fd_ = static_cast<int>(sys::call(SYS_fcntl, opened, F_DUPFD_CLOEXEC, kLowestDescriptor));
  if (fd_ < 0) {
    fd_ = opened;
  } else {
    sys::call(SYS_close, opened);
  }
  pid_ = sys::pid();
  sys::call(SYS_ioctl, fd_, PERF_EVENT_IOC_ID, &id_);
  if (counter.type != PERF_TYPE_SOFTWARE) {
    page_ =
        static_cast<perf_event_mmap_page*>(sys::map(sys::kPageSize, PROT_READ, MAP_SHARED, fd_));
  }
  return 0;
}

// The program may have closed it, and opened a file of its own under that number.
bool KernelEvent::owns_descriptor() const {
  uint64_t id = 0;
  return id_ != 0 && sys::call(SYS_ioctl, fd_, PERF_EVENT_IOC_ID, &id) == 0 && id == id_;
}

bool KernelEvent::read_in_user_mode(uint64_t& value) const {
  for (;;) {
    const uint32_t version = page_->lock;
    const uint32_t index = page_->index;
    if (page_->cap_user_rdpmc == 0 || index == 0) return false;
    const unsigned unused_bits = 64 - page_->pmc_width;
    uint32_t low = 0;
    uint32_t high = 0;
    asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index - 1) : "memory");
    const int64_t count =
        static_cast<int64_t>((uint64_t{high} << 32U | low) << unused_bits) >> unused_bits;
    value = static_cast<uint64_t>(page_->offset + count);
    if (page_->lock == version) return true;
  }
}

bool KernelEvent::read(uint64_t& value) const {
  if (page_ != nullptr && read_in_user_mode(value)) return true;
  return owns_descriptor() && sys::call(SYS_read, fd_, &value, sizeof value) == sizeof value;
}

void KernelEvent::close() {
  if (owns_descriptor()) sys::call(SYS_close, fd_);
  // A forked child has the descriptor but not the page.
  if (page_ != nullptr && pid_ == sys::pid())
    sys::unmap(const_cast<perf_event_mmap_page*>(page_), sys::kPageSize);
  id_ = 0;
  page_ = nullptr;
}

}  // namespace callcap::runtime
