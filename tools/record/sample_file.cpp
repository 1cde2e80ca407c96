#include "record/sample_file.h"

#include <unistd.h>

#include <algorithm>

#include "common/sys.h"

namespace callcap::record {
namespace {

bool write_at(const sys::File& file, const void* data, size_t size, size_t offset) {
  return pwrite(file.fd(), data, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

}  // namespace

SampleFile::SampleFile(std::filesystem::path path) : path_(std::move(path)) {
  header_.file = {
      .magic = format::kSamplesMagic, .version = format::kVersion, .size = sizeof header_};
  header_.pid = sys::pid();
  const sys::File earlier(path_.c_str(), O_RDONLY | O_NOFOLLOW);
  if (earlier.read(&earlier_header_, sizeof earlier_header_) != sizeof earlier_header_) return;
  for (Slot slot; earlier.read(&slot, sizeof slot) == sizeof slot;) records_.push_back(slot);
}

bool SampleFile::flush() {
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

}  // namespace callcap::record
