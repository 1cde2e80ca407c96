#include "common/recording/shared/process_view.h"

#include "common/base/atomics.h"
#include "common/base/sys.h"

namespace callcap {

// On Linux this allows reading too. In /proc it tells a visitor from a forked child, which has
// inherited the file as "rw" and so belongs to the recording.
constexpr int kVisitorsAccess = PROT_WRITE;

format::Identity read_identity(const sys::File& file) {
  format::Process header;
  const bool has_one = file.read_at_start(&header, sizeof header) == sizeof header &&
                       header.file.magic == format::kProcessMagic &&
                       header.file.size > offsetof(format::Process, identity);
  return has_one ? header.identity : format::Identity{};
}

MappedProcess::MappedProcess(const char* path, Access access) {
  const bool writes = access != Access::kRead;
  const sys::File file(path, (writes ? O_RDWR : O_RDONLY) | O_NOFOLLOW);
  // Read, not mapped: until the magic is there, the first page may have no block behind it.
  format::Process start;
  if (file.read(&start, sizeof start) != sizeof start ||
      start.file.magic != format::kProcessMagic || start.file.version != format::kVersion) {
    return;
  }
  // Where address space is short, what is in use now will have to do.
  constexpr uint64_t kLittleRoom = 128 << 10;
  const uint64_t sizes[] = {
      access == Access::kChangeWhatIsThere ? start.used + kLittleRoom : start.capacity, start.used};
  for (const uint64_t size : sizes) {
    if (size > SIZE_MAX || header_ != nullptr) continue;
    size_ = static_cast<size_t>(size);
    header_ = static_cast<format::Process*>(
        sys::map(size_, writes ? kVisitorsAccess : PROT_READ, MAP_SHARED, file.fd()));
  }
}

MappedProcess::~MappedProcess() {
  if (header_ != nullptr) sys::unmap(header_, size_);
}

}  // namespace callcap
