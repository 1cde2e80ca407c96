#include "runtime/measures/named_values.h"

#include <array>
#include <cstring>

#include "common/base/hash.h"
#include "common/base/utf8.h"
#include "common/recording/terms/statistics.h"
#include "runtime/base/on_demand.h"
#include "runtime/base/sanitizers.h"
#include "runtime/core/records.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {
namespace {

constexpr size_t kBuckets = 16384;
constexpr size_t kPoolSize = 64 << 10;

constinit OnDemand<std::array<Name*, kBuckets>> buckets;
constinit uint32_t name_count = 0;

struct Pool {
  const void* lock;
  char* cursor;
  char* end;

  // Not malloc, which may be the program's own and have hooks.
  void* take(size_t size) {
    size = (size + 63) & ~size_t{63};
    if (static_cast<size_t>(end - cursor) < size) {
      auto* memory = static_cast<char*>(sys::map_anonymous(kPoolSize));
      if (memory == nullptr) return nullptr;
      cursor = memory;
      end = memory + kPoolSize;
    }
    return (cursor += size) - size;
  }
};

// Eight bytes at a time, since every scoped timer comes through here.
uint32_t hash_of(const NameKey& key, size_t length) {
  uint64_t hash = reinterpret_cast<uintptr_t>(key.owner) + length;
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= length; at += sizeof word) {
    std::memcpy(&word, key.name + at, sizeof word);
    hash = (hash ^ word ^ hash >> 29U) * 0x9e3779b97f4a7c15;
  }
  for (; at < length; ++at) hash = hash * 31 + static_cast<unsigned char>(key.name[at]);
  return static_cast<uint32_t>(scramble(hash));
}

Name*& bucket_of(uint32_t hash) { return (*buckets.get())[hash % kBuckets]; }

Name* find_name(const NameKey& key, uint32_t hash, size_t length) {
  for (Name* name = load(bucket_of(hash)); name != nullptr; name = name->next_in_bucket) {
    if (name->hash == hash && name->length == length && name->key.owner == key.owner &&
        name->key.source == key.source && std::memcmp(name->key.name, key.name, length) == 0 &&
        text::equal(name->key.description, key.description)) {
      return name;
    }
  }
  return nullptr;
}

void count_loss() {
  if (is_admitted() && process.header != nullptr) fetch_add(process.header->lost_measures, 1);
}

format::Measure* allocate_measure(Thread* thread, size_t strings_size, Pool& pool) {
  format::Measure* record = nullptr;
  if (thread != nullptr && config.stage == Stage::kOwnRecording) {
    // With a cache line to spare, so that threads which use different names do not share one.
    record = allocate<format::Measure>(*thread, Need::kEssential, strings_size + 32);
  }
  if (record != nullptr) return record;
  count_loss();
  return static_cast<format::Measure*>(pool.take(sizeof *record + strings_size));
}

}  // namespace

Name* intern_name(const NameKey& key) {
  const HiddenFromMsan hidden;
  size_t length = strnlen(key.name, kMaxMeasureNameBytes + 1);
  if (length > kMaxMeasureNameBytes) length = utf8_prefix_length(key.name, kMaxMeasureNameBytes);
  if (buckets.make() == nullptr) {
    count_loss();
    return nullptr;
  }
  const uint32_t hash = hash_of(key, length);
  if (Name* known = find_name(key, hash, length)) return known;

  own_thread();  // A process's parts can be had only once it has started.
  auto& pool = per_process<Pool>();
  const ShortLock lock(pool.lock);
  if (Name* known = find_name(key, hash, length); known != nullptr || !lock) return known;
  const size_t size = sizeof(Name) + length + std::strlen(key.description) + 2;
  auto* name = static_cast<Name*>(name_count < kMaxMeasureNames ? pool.take(size) : nullptr);
  if (name == nullptr) {
    count_loss();
    return nullptr;
  }
  ++name_count;
  auto* strings = reinterpret_cast<char*>(name + 1);
  name->key = key;
  name->key.name = static_cast<char*>(std::memcpy(strings, key.name, length));
  name->key.description = std::strcpy(strings + length + 1, key.description);
  name->hash = hash;
  name->length = static_cast<uint32_t>(length);
  name->next_in_bucket = bucket_of(hash);
  store(bucket_of(hash), name);
  return name;
}

Series* start_series(Name& name) {
  const HiddenFromMsan hidden;
  Thread* thread = own_thread();
  auto& pool = per_process<Pool>();
  const ShortLock lock(pool.lock);
  if (!lock) return nullptr;
  if (name.series != nullptr && name.series->owner == owner_of_series()) return name.series;

  const size_t strings_size = name.length + std::strlen(name.key.description) + 2;
  auto* series = static_cast<Series*>(pool.take(sizeof(Series)));
  format::Measure* record =
      series != nullptr ? allocate_measure(thread, strings_size, pool) : nullptr;
  if (record == nullptr) return nullptr;
  record->source = name.key.source;
  record->higher_is_better = name.key.higher_is_better ? 1 : 0;
  record->strings_offset = sizeof *record;
  std::strcpy(record->unit, name.key.unit);
  std::memcpy(reinterpret_cast<char*>(record + 1), name.key.name, strings_size);
  publish(*record);
  series->owner = owner_of_series();
  series->record = record;
  series->name = &name;
  store(name.series, series);
  return series;
}

void add_sample(Statistics& statistics, double value) {
  merge({.count = 0, .samples = 1, .sum = value, .squares = 0, .smallest = value, .largest = value},
        statistics);
}

void close_statistics(format::Measure& record) {
  merge(record.current, record.closed);
  record.current = {};
}

}  // namespace callcap::runtime
