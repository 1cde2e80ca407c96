// A process file as another process sees it: at another address, and not to be trusted.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "common/recording/format/tree.h"

namespace callcap {

class ProcessView {
 public:
  ProcessView() = default;
  ProcessView(format::Process* header, size_t size) : header_(header), size_(size) {}

  [[nodiscard]] format::Process* header() const { return header_; }
  [[nodiscard]] bool is_outgrown() const {
    return header_ != nullptr && load(header_->used) > size_;
  }
  [[nodiscard]] size_t used() const { return is_outgrown() ? size_ : load(header_->used); }

  [[nodiscard]] uint64_t address_of(const void* record) const {
    return header_->base.address() + static_cast<uint64_t>(reinterpret_cast<uintptr_t>(record) -
                                                           reinterpret_cast<uintptr_t>(header_));
  }

  // What is at one of the process's addresses, or null if that is outside its file.
  template <class T>
  [[nodiscard]] T* at(uint64_t address, size_t size = sizeof(T)) const {
    const uint64_t offset = address - header_->base.address();
    const uint64_t used = load(header_->used);
    const uint64_t end = used < size_ ? used : size_;
    if (offset % alignof(T) != 0 || offset > end || end - offset < size) return nullptr;
    return reinterpret_cast<T*>(reinterpret_cast<char*>(header_) + offset);
  }

  // Null also if no whole record of that kind is there.
  template <class T>
  [[nodiscard]] T* record_at(uint64_t address) const {
    T* found = at<T>(address);
    if (found == nullptr || format::kind_of({0, load(found->record.kind)}) != T::kKind)
      return nullptr;
    return at<T>(address, found->record.size);
  }

  // Follows the records' `older` links.
  template <class T, class Visitor>
  void for_each(const format::Ref<T>& newest, Visitor visit) const {
    for (T* record = record_at<T>(newest.address()); record != nullptr;) {
      visit(*record);
      T* older = record_at<T>(record->older.address());
      record = older < record ? older : nullptr;  // Addresses fall, so a bad file cannot loop.
    }
  }

  template <class Visitor>
  void for_each_thread(Visitor visit) const {
    for_each(header_->newest_thread, visit);
  }

  // What a pointer in one of its records leads to.
  template <class T>
  [[nodiscard]] T* follow(const format::Near<T>& pointer) const {
    return at<T>(address_of(pointer.get()));
  }

  // Null for what is no cell of a chunk.
  [[nodiscard]] const format::CellUse* use_of(const format::Cell& cell) const {
    if ((cell.flags & format::Cell::kInChunk) == 0) return nullptr;
    auto* chunk =
        record_at<format::CellChunk>(address_of(&cell - cell.index) - sizeof(format::CellChunk));
    return chunk != nullptr ? at<format::CellUse>(address_of(chunk->uses() + cell.index)) : nullptr;
  }

  struct Position {
    const format::Node* node = nullptr;  // Never a link. Null if the thread is in another's tree.
    uint32_t external_call = 0;
  };

  [[nodiscard]] Position position_of(const format::Thread& thread) const {
    const auto* cell = at<format::Cell>(thread.cursor.current.address());
    if (cell == nullptr) return {};
    const format::CellUse* use = use_of(*cell);
    const auto* node = record_at<format::Node>(
        address_of(use != nullptr ? static_cast<const void*>(use->node.get()) : cell));
    if (node != nullptr && node->is(format::Node::kLink))
      node = record_at<format::Node>(address_of(node->callees.get()));
    if (node == nullptr || node->thread_number() != thread.cursor.thread_number) return {};
    return {node, load(cell->external_call)};
  }

 protected:
  format::Process* header_ = nullptr;
  size_t size_ = 0;
};

// Of the process that wrote this file. All 0 if the file does not say.
format::Identity read_identity(const sys::File& file);

// Maps another process's file, with room for it to grow. header() is null if that fails.
class MappedProcess : public ProcessView {
 public:
  // kChangeWhatIsThere leaves little room, since a recorded program may have few addresses to
  // spare.
  enum class Access : uint8_t { kRead, kReadWrite, kChangeWhatIsThere };

  MappedProcess(const char* path, Access access);
  MappedProcess(const MappedProcess&) = delete;
  MappedProcess& operator=(const MappedProcess&) = delete;
  ~MappedProcess();
};

}  // namespace callcap
