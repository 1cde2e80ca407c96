// Turns function records into the model's functions, each once however many processes share it.
#pragma once

#include <unordered_set>

#include "common/support/mapped_file.h"
#include "tools/reader/raw_process.h"

namespace callcap::reader {

class KnownFunctions {
 public:
  struct Known {
    FunctionIndex index = RawNode::kNoFunction;
    uint16_t flags = 0;  // abi::FunctionFlags
    bool is_valid = false;
    bool has_signature = false;
    bool is_scope = false;
    bool is_case = false;
    bool is_fold = false;
    bool continues = false;
    uint32_t last_process = 0;
    std::shared_ptr<const Code> code;
  };

  explicit KnownFunctions(FunctionTable& table) : table_(table) {}

  // Before each process.
  void forget_users() { ++process_number_; }

  // `number` stands for the record. Null if that is damaged.
  const Known* find(uint32_t number, Bytes record, RawProcess& process) {
    if (number >= known_.size()) known_.resize(number + 1);
    Known& known = known_[number];
    if (known.last_process != process_number_) introduce(known, record, process);
    return known.is_valid ? &known : nullptr;
  }

  // A function of another file or library may have hooks after all.
  void drop_calls_of_hooked_functions(std::vector<RawSamples>& samples) const;

 private:
  void introduce(Known& known, Bytes record, RawProcess& process);
  void decode(Known& known, Bytes record);

  FunctionTable& table_;
  std::vector<Known> known_;
  std::unordered_set<std::string> symbols_;
  uint32_t process_number_ = 1;
  uint16_t last_build_ = 0;
};

}  // namespace callcap::reader
