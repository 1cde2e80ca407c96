// Reads and writes the files that hold processes which have ended, packed.
#pragma once

#include <deque>
#include <filesystem>
#include <unordered_map>

#include "common/base/sys.h"
#include "common/recording/shared/file_names.h"
#include "common/recording/store/contents.h"

namespace callcap::recording {

class Archive {
 public:
  struct Entry {
    ProcessFileName name;
    Bytes body;
  };

  // Throws Failure. An entry that is cut short or damaged is left out, with all after it.
  explicit Archive(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  // Valid while this lives. Throws Failure.
  [[nodiscard]] Contents unpack(const Entry& entry, bool with_rows = true) const;

 private:
  std::filesystem::path path_;
  MappedFile file_;
  std::vector<Entry> entries_;
  std::deque<std::string> function_bytes_;
  std::shared_ptr<std::vector<Bytes>> functions_ = std::make_shared<std::vector<Bytes>>();
};

class ArchiveWriter {
 public:
  // These throw Failure, after which nothing more may be added.
  explicit ArchiveWriter(const std::filesystem::path& path);
  void add(const ProcessFileName& name, const Contents& contents);
  // From a process's own files. False if they are damaged. See drop_cold_paths.
  bool add(const ProcessFileName& name, const format::Process& header, Bytes file, Bytes samples,
           uint64_t least_weight);

  // Returns once the disk has all entries that are whole. If it throws Failure, those since the
  // last time are gone again.
  void make_durable();

  [[nodiscard]] uint64_t size() const { return size_; }

 private:
  void write(std::string_view bytes);
  void write_entry(const ProcessFileName& name, const std::string& body);
  uint32_t number_of(Bytes function);

  sys::File file_;
  uint64_t size_ = 0;
  uint64_t durable_size_ = 0;
  std::unordered_map<std::string, uint32_t> function_numbers_;
  std::string new_functions_;  // Those that no entry has yet.
};

// Returns once the disk has the names in it. Throws Failure.
void make_names_durable(const std::filesystem::path& directory);

// Where an archive is written anew, until it can take the old one's place.
inline std::filesystem::path unfinished_path_of(std::filesystem::path archive) {
  return archive += ".new";
}

std::vector<std::filesystem::path> list_archives(const std::filesystem::path& directory);

}  // namespace callcap::recording
