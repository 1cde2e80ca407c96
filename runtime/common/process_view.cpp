#include "common/process_view.h"

#include "common/atomics.h"
#include "common/sys.h"

namespace callcap {

MappedProcess::MappedProcess(const char* path, Access access) {
  const bool writes = access == Access::kReadWrite;
  const sys::File file(path, (writes ? O_RDWR : O_RDONLY) | O_NOFOLLOW);
  // Read, not mapped: until the magic is there, the first page may have no block behind it.
  format::FileHeader start{};
  file.read(&start, sizeof start);
  if (start.magic != format::kProcessMagic || start.version != format::kVersion) return;
  header_ = static_cast<format::Process*>(sys::map(
      sizeof(format::Process), writes ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, file.fd()));
  if (header_ == nullptr) return;
  size_ = sizeof(format::Process);
  extend();
}

MappedProcess::~MappedProcess() {
  if (header_ != nullptr) sys::unmap(header_, size_);
}

void MappedProcess::extend() {
  newest_mapped_thread_ = header_->newest_thread.address();
  const auto used = static_cast<size_t>(load(header_->used));
  if (used <= size_) return;
  if (void* moved =
          sys::mapping_or_null(sys::call(SYS_mremap, header_, size_, used, MREMAP_MAYMOVE))) {
    header_ = static_cast<format::Process*>(moved);
    size_ = used;
  }
}

}  // namespace callcap
