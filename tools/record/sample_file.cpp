#include "record/sample_file.h"

#include <unistd.h>

#include <algorithm>

#include "common/sys.h"

namespace callcap::record {
namespace {

constexpr size_t kRecordsPerChunk = 128;

bool write_at(const sys::File& file, const void* data, size_t size, size_t offset) {
  return pwrite(file.fd(), data, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

}  // namespace

SampleFile::SampleFile(std::filesystem::path path) : path_(std::move(path)) {
  header_.file = {
      .magic = format::kSamplesMagic, .version = format::kVersion, .size = sizeof header_};
  header_.pid = sys::pid();
}

void SampleFile::add(uint64_t node, uint64_t weight_ns) {
  const auto [entry, is_new] = indexes_.try_emplace(node, records_.size());
  if (is_new) {
    records_.push_back({.record = {sizeof(format::NodeSamples), format::Kind::kNodeSamples},
                        .node = node,
                        .count = 0,
                        .weight_ns = 0});
  }
  ++records_[entry->second].count;
  records_[entry->second].weight_ns += weight_ns;
  changed_chunks_.insert(entry->second / kRecordsPerChunk);
}

bool SampleFile::flush() {
  const sys::File file(path_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW);
  if (!write_at(file, &header_, sizeof header_, 0)) return false;
  for (; !changed_chunks_.empty(); changed_chunks_.erase(changed_chunks_.begin())) {
    const size_t first = *changed_chunks_.begin() * kRecordsPerChunk;
    const size_t count = std::min(kRecordsPerChunk, records_.size() - first);
    if (!write_at(file, &records_[first], count * sizeof(format::NodeSamples),
                  sizeof header_ + first * sizeof(format::NodeSamples))) {
      return false;
    }
  }
  return true;
}

}  // namespace callcap::record
