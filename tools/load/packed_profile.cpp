#include "tools/load/packed_profile.h"

#include <llvm/Support/LEB128.h>

#include <algorithm>

#include "common/support/compression.h"

namespace callcap {
namespace {

constexpr PathIndex kBlockSize = 1U << 16U;
constexpr size_t kNumbersOfPath = 9;
constexpr size_t kLongestNumber = 10;

bool is_rare(const Values& values) {
  return values.lines || values.durations || values.folded || values.doubt.folded != 0 ||
         !values.extras.is_zero();
}

// Visits the fields of a path that is not rare. A float has been rounded to its upper half.
void for_each_number(auto& values, auto visit) {
  for (auto* number :
       {&values.calls, &values.ns, &values.cpu_ns, &values.wait_ns, &values.longest_ns})
    visit(*number);
  for (auto* number : {&values.doubt.time, &values.doubt.state, &values.hook_ns}) visit(*number);
}

PackedTree pack(const CallTree& tree) {
  PackedTree packed{tree.size(), {}, {}};
  std::string room(kBlockSize * kNumbersOfPath * kLongestNumber, '\0');
  auto* const start = reinterpret_cast<uint8_t*>(room.data());
  uint8_t* end = start;
  const auto put = [&]<class T>(T number) {
    if constexpr (std::is_same_v<T, float>) {
      end += llvm::encodeULEB128(std::bit_cast<uint32_t>(number) >> 16U, end);
    } else {
      end += llvm::encodeULEB128(number, end);
    }
  };
  const auto take = [&] {
    return compressed({room.data(), static_cast<size_t>(std::exchange(end, start) - start)});
  };
  for (PathIndex first = 1; first < tree.size(); first += kBlockSize) {
    const auto paths = std::views::iota(first, std::min(first + kBlockSize, tree.size()));
    PackedTree::Block& block = packed.blocks.emplace_back();
    for (const PathIndex path : paths) put(path - tree[path].parent), put(tree[path].function);
    block.shape = take();
    for (const PathIndex path : paths) {
      const Values& values = tree[path].values;
      if (is_rare(values)) packed.rare.emplace_back(path, values);
      put(std::bit_cast<uint8_t>(Flags(values)));
      for_each_number(values, put);
    }
    block.numbers = take();
  }
  return packed;
}

class Numbers {
 public:
  explicit Numbers(const std::string& frame) : bytes_(decompressed(frame)) {}

  uint64_t next() {
    const auto* number = reinterpret_cast<const uint8_t*>(&bytes_[offset_]);
    unsigned length = 1;
    const uint64_t value = *number < 128 ? *number : llvm::decodeULEB128(number, &length);
    offset_ += length;
    return value;
  }
  void read(uint64_t& number) { number = next(); }
  void read(float& number) { number = std::bit_cast<float>(static_cast<uint32_t>(next() << 16U)); }

  void skip(size_t numbers) {
    while (numbers != 0) numbers -= static_cast<uint8_t>(bytes_[offset_++]) < 128 ? 1 : 0;
  }

 private:
  std::string bytes_;
  size_t offset_ = 0;
};

CallTree unpack(const PackedTree& packed, const FunctionSet& focus) {
  std::vector<std::pair<PathIndex, FunctionIndex>> shape(1);
  shape.reserve(packed.size);
  std::vector<bool> is_wanted(packed.size, focus.empty());
  for (const PackedTree::Block& block : packed.blocks) {
    Numbers numbers(block.shape);
    for (PathIndex left = kBlockSize; left > 0 && shape.size() < packed.size; --left) {
      const auto parent = static_cast<PathIndex>(shape.size() - numbers.next());
      const auto function = static_cast<FunctionIndex>(numbers.next());
      is_wanted[shape.size()] = is_wanted[parent] || contains(focus, function);
      shape.emplace_back(parent, function);
    }
  }
  for (PathIndex path = packed.size - 1; path > 0; --path) {
    if (is_wanted[path]) is_wanted[shape[path].first] = true;
  }

  CallTree tree;
  std::vector<PathIndex> places(packed.size);
  auto rare = packed.rare.begin();
  std::optional<Numbers> numbers;
  size_t skipped = 0;
  for (PathIndex path = 1; path < packed.size; ++path) {
    if ((path - 1) % kBlockSize == 0) numbers.reset(), skipped = 0;
    if (!is_wanted[path]) {
      ++skipped;
      continue;
    }
    if (!numbers) numbers.emplace(packed.blocks[(path - 1) / kBlockSize].numbers);
    numbers->skip(std::exchange(skipped, 0) * kNumbersOfPath);
    Values values;
    values.flags() = std::bit_cast<Flags>(static_cast<uint8_t>(numbers->next()));
    for_each_number(values, [&](auto& number) { numbers->read(number); });
    while (rare != packed.rare.end() && rare->first < path) ++rare;
    const bool is_rare = rare != packed.rare.end() && rare->first == path;
    const auto [parent, function] = shape[path];
    places[path] = tree.append(places[parent], function, is_rare ? rare->second : values);
  }
  return tree;
}

}  // namespace

PackedProfile pack(const Profile& profile, const Spread& spread) {
  PackedProfile packed{{profile, {}}, {}, spread};
  for (const Profile::Group& group : profile.groups) {
    packed.rest.groups.push_back({group, {}});
    packed.trees.push_back(pack(group.tree));
  }
  return packed;
}

void unpack(const PackedProfile& packed, const FunctionSet& focus, Profile& rest) {
  for (size_t index = 0; index < packed.trees.size(); ++index)
    rest.groups[index].tree = unpack(packed.trees[index], focus);
}

}  // namespace callcap
