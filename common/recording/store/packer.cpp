#include "common/recording/store/packer.h"

#include "common/recording/shared/directory.h"
#include "common/recording/shared/space.h"

namespace callcap::recording {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kSmallRecording = 16 << 20;
constexpr uint64_t kHeaviest = uint64_t{1} << 60U;
constexpr std::chrono::seconds kLongestIdleBatch{1};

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

// Packing must begin while there is still room for an archive.
uint64_t Packer::small_size() const {
  std::error_code unknown;
  const uint64_t available = fs::space(path_.parent_path(), unknown).available;
  return std::min({kSmallRecording, control_.max_size / 4, available / 4});
}

bool Packer::is_worthwhile() const {
  return worker_.joinable() || load(control_.reserved_bytes) > small_size();
}

void Packer::take(ProcessFile file) {
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(file));
  }
  has_work_.notify_one();
  if (!worker_.joinable() && is_worthwhile()) worker_ = std::thread(&Packer::work, this);
}

// With no room for an archive, the processes that are left keep their own files.
void Packer::work() try {
  archive_ = std::make_unique<ArchiveWriter>(path_);
  make_names_durable(path_.parent_path());
  pack_until_closed();
  finish_batch();
} catch (const std::exception&) {
  std::error_code ignored;
  fs::remove(unfinished_path_of(path_), ignored);
  if (archive_ == nullptr) fs::remove(path_, ignored);
}

void Packer::pack_until_closed() {
  for (;;) {
    std::unique_lock lock(mutex_);
    has_work_.wait_for(lock, kLongestIdleBatch, [&] { return is_closing_ || !waiting_.empty(); });
    if (waiting_.empty()) {
      if (is_closing_) return;
      lock.unlock();
      finish_batch();
      continue;
    }
    const ProcessFile file = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    pack(file);
    if (batch_size_ > small_size() / 2) finish_batch();
    while (load(control_.archived_bytes) > control_.max_size / 2 && least_weight_ < kHeaviest)
      shrink();
  }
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
  try {
    if (!archive_->add(file.name, *header, process->bytes(), samples->bytes(), least_weight_))
      return;
  } catch (const Failure&) {
    finish_batch();
    throw;
  }
  settle_account();
  batch_.push_back(file);
  batch_size_ += header->space_taken +
                 std::max(sys::whole_pages(samples->bytes().size()), sys::page_size()) -
                 sys::page_size();
}

void Packer::finish_batch() {
  if (batch_.empty()) return;
  archive_->make_durable();
  for (const ProcessFile& file : std::exchange(batch_, {})) {
    fs::remove(file.path);
    fs::remove(file.samples_path());
  }
  give_back_space(control_, std::exchange(batch_size_, 0));
}

void Packer::shrink() {
  finish_batch();
  least_weight_ =
      least_weight_ < uint64_t{1} << 32U ? std::max<uint64_t>(8 * least_weight_, 4) : kHeaviest;
  const Archive old(path_);
  auto smaller = std::make_unique<ArchiveWriter>(unfinished_path_of(path_));
  for (const Archive::Entry& entry : old.entries()) {
    Contents contents = old.unpack(entry);
    drop_cold_paths(least_weight_, contents);
    smaller->add(entry.name, contents);
  }
  smaller->make_durable();
  fs::rename(unfinished_path_of(path_), path_);
  make_names_durable(path_.parent_path());
  archive_ = std::move(smaller);
  settle_account();
}

void Packer::settle_account() {
  const uint64_t size = sys::whole_pages(archive_->size());
  const uint64_t more = size - std::exchange(paid_for_, size);  // It wraps if there is less.
  fetch_add(control_.reserved_bytes, more);
  fetch_add(control_.archived_bytes, more);
}

}  // namespace callcap::recording
