#include "common/recording/store/archive.h"

#include <llvm/Support/LEB128.h>
#include <unistd.h>

#include <functional>

#include "common/recording/format/archive.h"
#include "common/support/compression.h"

namespace callcap::recording {
namespace {

namespace fs = std::filesystem;

// Room that is never written takes no memory, so it gets all that it could need at once.
class BodyWriter {
 public:
  static constexpr size_t kLongestNumber = 10;

  explicit BodyWriter(size_t room) : start_(new char[room]), end_(start_.get()) {}

  void number(uint64_t value) {
    if (value < 128) [[likely]] {
      *end_++ = static_cast<char>(value);
    } else {
      end_ += llvm::encodeULEB128(value, reinterpret_cast<uint8_t*>(end_));
    }
  }
  void bytes(Bytes bytes) {
    number(bytes.size());
    append(bytes);
  }
  void append(Bytes bytes) { end_ = std::ranges::copy(bytes, end_).out; }
  [[nodiscard]] std::string_view all() const { return {start_.get(), end_}; }

 private:
  std::unique_ptr<char[]> start_;
  char* end_;
};

class BodyReader {
 public:
  explicit BodyReader(std::string_view bytes)
      : next_(reinterpret_cast<const uint8_t*>(bytes.data())), end_(next_ + bytes.size()) {}

  uint64_t number() {
    if (next_ == end_) throw Failure("is damaged");
    if (*next_ < 128) return *next_++;
    unsigned length = 0;
    const uint64_t value = llvm::decodeULEB128(next_, &length, end_);
    next_ += length;
    return value;
  }
  // Of things that take at least a byte each.
  size_t count() {
    const uint64_t count = number();
    if (count > static_cast<uint64_t>(end_ - next_)) throw Failure("is damaged");
    return count;
  }
  Bytes bytes() {
    const size_t size = count();
    return {reinterpret_cast<const char*>(std::exchange(next_, next_ + size)), size};
  }

 private:
  const uint8_t* next_;
  const uint8_t* end_;
};

constexpr size_t kFastCallsColumn = 7;

// Like numbers stand together, since they compress better so.
template <class Visit>
void for_each_column(Visit visit) {
  visit(&NodeRow::place);
  visit(&NodeRow::parent);
  visit(&NodeRow::target);
  visit(&NodeRow::function);
  visit(&NodeRow::flags);
  visit(&NodeRow::phase);
  visit(&NodeRow::calls);
  visit(&NodeRow::fast_calls);
  visit(&NodeRow::self_ticks);
  visit(&NodeRow::longest);
}

// Places become steps, indexes distances back, and functions count from 1.
class RowPacker : public RowSink {
 public:
  explicit RowPacker(std::function<uint32_t(Bytes)> number_of) : number_of_(std::move(number_of)) {}

  void reserve(size_t rows) override {
    for_each_column(
        [&](auto /*column*/) { columns_.emplace_back(rows * BodyWriter::kLongestNumber); });
  }

  void add(const NodeRow& given, std::span<const Bytes> functions) override {
    NodeRow row = given;
    row.place -= std::exchange(last_place_, row.place);
    row.parent = count_ - row.parent;
    row.target = count_ - row.target;
    row.function = row.function != NodeRow::kNoFunction ? number_of(row.function, functions) : 0;
    if (row.fast_calls != 0) add_fast_calls(count_, row.fast_calls);
    BodyWriter* next = columns_.data();
    for_each_column([&](auto column) {
      if (next != &columns_[kFastCallsColumn]) next->number(row.*column);
      ++next;
    });
    ++count_;
  }

  void add_fast_calls(uint32_t row, uint64_t calls) override {
    fast_calls_.emplace_back(row, calls);
  }

  [[nodiscard]] uint32_t count() const { return count_; }

  const std::vector<BodyWriter>& finish() {
    std::ranges::sort(fast_calls_);
    auto next = fast_calls_.begin();
    for (uint32_t row = 0; row < count_; ++row) {
      uint64_t calls = 0;
      for (; next != fast_calls_.end() && next->first == row; ++next) calls += next->second;
      columns_[kFastCallsColumn].number(calls);
    }
    return columns_;
  }

 private:
  uint32_t number_of(uint32_t function, std::span<const Bytes> functions) {
    if (function >= numbers_.size()) numbers_.resize(functions.size());
    if (numbers_[function] == 0) numbers_[function] = number_of_(functions[function]) + 1;
    return numbers_[function];
  }

  std::function<uint32_t(Bytes)> number_of_;
  std::vector<uint32_t> numbers_;
  std::vector<BodyWriter> columns_;
  std::vector<std::pair<uint32_t, uint64_t>> fast_calls_;
  uint32_t count_ = 0;
  uint32_t last_place_ = 0;
};

size_t most_bytes_for(const Contents& contents, const std::vector<BodyWriter>& columns) {
  size_t numbers = 6 + 2 * contents.records.size() + 2 * contents.positions.size();
  size_t bytes = sizeof contents.header + contents.samples.size();
  for (const PlacedRecord& record : contents.records) bytes += record.bytes.size();
  for (const BodyWriter& column : columns) bytes += column.all().size();
  for (const BlockRow& one : contents.block_rows) numbers += 3 + one.counts.size();
  return bytes + numbers * BodyWriter::kLongestNumber;
}

std::string pack(const Contents& contents, RowPacker& rows) {
  const std::vector<BodyWriter>& columns = rows.finish();
  BodyWriter body(most_bytes_for(contents, columns));
  body.bytes(bytes_of(contents.header));
  body.bytes(contents.samples);
  body.number(contents.records.size());
  for (const PlacedRecord& record : contents.records) {
    body.number(record.offset);
    body.bytes(record.bytes);
  }
  body.number(contents.positions.size());
  for (const ThreadPosition& position : contents.positions) {
    body.number(position.node);
    body.number(position.external_call);
  }
  body.number(rows.count());
  for (const BodyWriter& column : columns) body.append(column.all());
  body.number(contents.block_rows.size());
  uint32_t last_row = 0;
  for (const BlockRow& one : contents.block_rows) {
    body.number(one.row - std::exchange(last_row, one.row));
    body.number(one.phase);
    body.number(one.counts.size());
    for (const uint64_t count : one.counts) body.number(count);
  }
  return compressed(body.all());
}

void unpack_rows(BodyReader& body, size_t functions, std::vector<NodeRow>& rows) {
  rows.resize(body.count());
  for_each_column([&](auto column) {
    for (NodeRow& row : rows) row.*column = body.number();
  });
  for (uint32_t index = 0; index < rows.size(); ++index) {
    NodeRow& row = rows[index];
    if (row.parent > index || row.target > index || row.function > functions)
      throw Failure("is damaged");
    if (index != 0) row.place += rows[index - 1].place;
    row.parent = index - row.parent;
    row.target = index - row.target;
    --row.function;
  }
}

void unpack_block_rows(BodyReader& body, Contents& contents) {
  contents.block_rows.resize(body.count());
  uint32_t row = 0;
  for (BlockRow& one : contents.block_rows) {
    one.row = row += body.number();
    if (row >= contents.rows.size()) throw Failure("is damaged");
    one.phase = body.number();
    one.counts.resize(body.count());
    for (uint64_t& count : one.counts) count = body.number();
  }
}

// Some file systems tell of a failed write only when a descriptor is closed, and some have no
// fsync. Returns 0 or an error number.
int write_out(const sys::File& file) {
  if (fsync(file.fd()) != 0 && errno != EINVAL && errno != ENOSYS) return errno;
  return close(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0)) == 0 ? 0 : errno;
}

}  // namespace

Archive::Archive(fs::path path) : path_(std::move(path)), file_(path_) {
  const Bytes file = file_.bytes();
  const auto header = read_header<format::FileHeader>(file, format::kArchiveMagic);
  for (size_t offset = header ? header->size : file.size();
       file.size() - offset >= sizeof(format::ArchiveEntry);) {
    const auto entry = copy_of<format::ArchiveEntry>(file.subspan(offset));
    const Bytes rest = file.subspan(offset + sizeof entry);
    if (entry.functions_size > rest.size() || entry.body_size > rest.size() - entry.functions_size)
      return;
    try {
      function_bytes_.push_back(decompressed(rest.first(entry.functions_size)));
    } catch (const Failure&) {
      return;
    }
    for_each_record(function_bytes_.back(), 0, [&](const RecordView& record, uint64_t /*offset*/) {
      functions_->push_back(record.bytes);
    });
    entries_.push_back({{entry.pid, entry.serial, entry.recording_id},
                        rest.subspan(entry.functions_size, entry.body_size)});
    offset += sizeof entry + entry.functions_size + entry.body_size;
  }
}

Contents Archive::unpack(const Entry& entry, bool with_rows) const {
  Contents contents;
  contents.functions = functions_;
  contents.storage = std::make_shared<std::string>(decompressed(entry.body));
  BodyReader body(*contents.storage);
  const std::optional<format::Process> header = read_process_header(body.bytes());
  if (!header || header->pid != entry.name.pid || header->serial != entry.name.serial ||
      header->recording_id != entry.name.recording_id)
    throw Failure("is damaged");
  contents.header = *header;
  contents.samples = body.bytes();
  contents.records.resize(body.count());
  for (PlacedRecord& record : contents.records) {
    record.offset = body.number();
    record.bytes = body.bytes();
    record.kind = format::kind_of(copy_of<format::Record>(record.bytes));
  }
  contents.positions.resize(body.count());
  for (ThreadPosition& position : contents.positions) position = {body.number(), body.number()};
  if (!with_rows) return contents;
  unpack_rows(body, functions_->size(), contents.rows);
  unpack_block_rows(body, contents);
  return contents;
}

ArchiveWriter::ArchiveWriter(const fs::path& path)
    : file_(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW) {
  write(bytes_of(
      format::FileHeader{format::kArchiveMagic, format::kVersion, sizeof(format::FileHeader)}));
}

void ArchiveWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.fd(), bytes.data(), bytes.size());
    if (count < 0) throw Failure("cannot be written: {}", std::strerror(errno));
    bytes.remove_prefix(count);
    size_ += count;
  }
}

void ArchiveWriter::make_durable() {
  if (const int error = write_out(file_); error != 0) {
    // Readers would prefer these entries to the originals.
    std::ignore = ftruncate(file_.fd(), static_cast<off_t>(durable_size_));
    throw Failure("cannot be written: {}", std::strerror(error));
  }
  durable_size_ = size_;
}

uint32_t ArchiveWriter::number_of(Bytes function) {
  // What only the runtime needed differs between processes.
  std::string record(function.begin(), function.end());
  const size_t first = std::min(offsetof(format::Function, next_in_bucket), record.size());
  const size_t strings = copy_of<format::Function>(function).strings_offset;
  std::fill_n(&record[first], std::clamp(strings, first, record.size()) - first, '\0');
  const auto [entry, is_new] =
      function_numbers_.try_emplace(std::move(record), function_numbers_.size());
  if (is_new) new_functions_ += entry->first;
  return entry->second;
}

void ArchiveWriter::add(const ProcessFileName& name, const Contents& contents) {
  RowPacker rows([&](Bytes function) { return number_of(function); });
  rows.reserve(contents.rows.size());
  for (const NodeRow& row : contents.rows) rows.add(row, *contents.functions);
  write_entry(name, pack(contents, rows));
}

bool ArchiveWriter::add(const ProcessFileName& name, const format::Process& header, Bytes file,
                        Bytes samples, uint64_t least_weight) {
  RowPacker rows([&](Bytes function) { return number_of(function); });
  Contents contents = read_contents(header, file, samples, least_weight == 0 ? &rows : nullptr);
  if (contents.cut_short || contents.bad_records != 0) return false;
  drop_cold_paths(least_weight, contents);
  least_weight == 0 ? write_entry(name, pack(contents, rows)) : add(name, contents);
  return true;
}

void ArchiveWriter::write_entry(const ProcessFileName& name, const std::string& body) {
  const std::string functions = compressed(std::exchange(new_functions_, {}));
  const format::ArchiveEntry entry{name.recording_id, name.pid, name.serial, functions.size(),
                                   body.size()};
  write(std::string(bytes_of(entry)) + functions);
  write(body);
}

void make_names_durable(const fs::path& directory) {
  if (const int error = write_out({directory.c_str(), O_RDONLY | O_DIRECTORY}); error != 0)
    throw Failure("cannot be written: {}", std::strerror(error));
}

std::vector<fs::path> list_archives(const fs::path& directory) {
  std::vector<fs::path> paths;
  DirectoryReader entries(directory.c_str());
  while (const char* name = entries.next()) {
    if (std::string_view(name).ends_with(format::kArchiveSuffix)) paths.push_back(directory / name);
  }
  return paths;
}

}  // namespace callcap::recording
