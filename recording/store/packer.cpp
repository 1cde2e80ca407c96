#include "recording/store/packer.h"

#include "recording/shared/directory.h"
#include "recording/shared/space.h"

namespace callcap::recording {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kSmallRecording = 16 << 20;
constexpr uint64_t kHeaviest = uint64_t{1} << 60U;

uint64_t in_whole_pages(uint64_t size) {
  return (size + sys::kPageSize - 1) / sys::kPageSize * sys::kPageSize;
}

}  // namespace

Packer::Packer(const fs::path& directory, format::Control& control)
    : path_(directory / fmt::format("{:x}{}", random_id(), format::kArchiveSuffix)),
      control_(control) {}

Packer::~Packer() {
  if (!worker_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  has_work_.notify_one();
  worker_.join();
}

bool Packer::is_worthwhile() const {
  return worker_.joinable() ||
         load(control_.reserved_bytes) > std::min(kSmallRecording, control_.max_size / 4);
}

void Packer::take(ProcessFile file) {
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(file));
  }
  has_work_.notify_one();
  if (!worker_.joinable() && is_worthwhile()) worker_ = std::thread(&Packer::work, this);
}

void Packer::work() try {
  archive_ = std::make_unique<ArchiveWriter>(path_);
  for (;;) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return is_closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const ProcessFile file = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    pack(file);
    while (load(control_.archived_bytes) > control_.max_size / 2 && least_weight_ < kHeaviest)
      shrink();
  }
} catch (const std::exception&) {
  // With no room for an archive, the processes that are left keep their own files.
  std::error_code ignored;
  fs::remove(unfinished_path_of(path_), ignored);
}

void Packer::pack(const ProcessFile& file) {
  std::optional<MappedFile> process;
  std::optional<MappedFile> samples;
  std::optional<format::Process> header;
  try {
    process.emplace(file.path);
    samples.emplace(file.samples_path());
    header = read_process_header(process->bytes());
  } catch (const Failure&) {
    return;  // Readers will say what is wrong with it.
  }
  if (!header || header->file.version != format::kVersion) return;
  Contents contents = read_contents(*header, process->bytes(), samples->bytes());
  if (contents.cut_short || contents.bad_records != 0) return;
  drop_cold_paths(least_weight_, contents);
  archive_->add(file.name, contents);
  fs::remove(file.path);
  fs::remove(file.samples_path());
  settle_account();
  give_back_space(control_, header->space_taken +
                                std::max(in_whole_pages(samples->bytes().size()), sys::kPageSize) -
                                sys::kPageSize);
}

void Packer::shrink() {
  least_weight_ =
      least_weight_ < uint64_t{1} << 32U ? std::max<uint64_t>(8 * least_weight_, 4) : kHeaviest;
  const Archive old(path_);
  auto smaller = std::make_unique<ArchiveWriter>(unfinished_path_of(path_));
  for (const Archive::Entry& entry : old.entries()) {
    Contents contents = old.unpack(entry);
    drop_cold_paths(least_weight_, contents);
    smaller->add(entry.name, contents);
  }
  fs::rename(unfinished_path_of(path_), path_);
  archive_ = std::move(smaller);
  settle_account();
}

void Packer::settle_account() {
  const uint64_t size = in_whole_pages(archive_->size());
  const uint64_t more = size - std::exchange(paid_for_, size);  // It wraps if there is less.
  fetch_add(control_.reserved_bytes, more);
  fetch_add(control_.archived_bytes, more);
}

}  // namespace callcap::recording
