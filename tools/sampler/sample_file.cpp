#include "tools/sampler/sample_file.h"

#include <unistd.h>

#include <algorithm>

#include "common/base/atomics.h"
#include "common/base/sys.h"

namespace callcap::sampler {
namespace {

bool write_at(const sys::File& file, const void* data, size_t size, size_t offset) {
  return pwrite(file.fd(), data, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

}  // namespace

SampleFile::SampleFile(std::filesystem::path path, format::Control& control)
    : path_(std::move(path)), control_(control), paid_for_(sys::page_size()) {
  header_.file = {
      .magic = format::kSamplesMagic, .version = format::kSamplesVersion, .size = sizeof header_};
  header_.pid = sys::pid();
  const sys::File earlier(path_.c_str(), O_RDONLY | O_NOFOLLOW);
  if (earlier.read(&earlier_header_, sizeof earlier_header_) != sizeof earlier_header_) return;
  header_.kernel_sight = earlier_header_.kernel_sight;
  header_.kernel_interval_ns = earlier_header_.kernel_interval_ns;
  header_.lost_kernel_samples = earlier_header_.lost_kernel_samples;
  for (Slot slot; earlier.read(&slot, sizeof slot) == sizeof slot;) records_.push_back(slot);
  while (paid_for_ < sizeof header_ + records_.size() * sizeof(Slot)) paid_for_ += sys::page_size();
}

bool SampleFile::flush() {
  // Samples are few beside the paths, and of little use in part, so they are never refused.
  for (; paid_for_ < sizeof header_ + records_.size() * sizeof(Slot); paid_for_ += sys::page_size())
    fetch_add(control_.reserved_bytes, sys::page_size());
  const sys::File file(path_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW);
  if (!write_at(file, &header_, sizeof header_, 0)) return false;
  for (; !changed_chunks_.empty(); changed_chunks_.erase(changed_chunks_.begin())) {
    const size_t first = *changed_chunks_.begin() * kRecordsPerChunk;
    const size_t count = std::min(kRecordsPerChunk, records_.size() - first);
    if (!write_at(file, &records_[first], count * sizeof(Slot),
                  sizeof header_ + first * sizeof(Slot))) {
      return false;
    }
  }
  return true;
}

}  // namespace callcap::sampler
