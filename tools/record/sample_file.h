// The samples of one process, and their file. The process never reads or writes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <unordered_map>
#include <vector>

#include "format/recording.h"

namespace callcap::record {

class SampleFile {
 public:
  explicit SampleFile(std::filesystem::path path);

  format::Samples& header() { return header_; }
  void add(uint64_t node, uint64_t weight_ns);

  // Writes what has changed. The file is open only meanwhile, since there may be thousands.
  bool flush();

 private:
  std::filesystem::path path_;
  format::Samples header_{};
  std::vector<format::NodeSamples> records_;
  std::unordered_map<uint64_t, size_t> indexes_;
  std::set<size_t> changed_chunks_;
};

}  // namespace callcap::record
