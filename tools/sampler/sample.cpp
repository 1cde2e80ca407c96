#include "tools/sampler/sample.h"

#include <algorithm>

namespace callcap::sampler {
namespace {

constexpr size_t kDeepestPath = 256;

uint64_t calls_of(const format::Node& node, const ProcessView& process) {
  constexpr int kMostCells = 16;
  uint64_t calls = load(node.calls);
  const format::Cell* cell = process.follow(node.cell);
  for (int left = kMostCells; left > 0 && cell != nullptr; --left) {
    const format::CellUse* use = process.use_of(*cell);
    calls += use != nullptr ? format::calls_in(*cell, *use) : 0;
    cell = use != nullptr ? process.follow(use->older) : nullptr;
  }
  return calls;
}

}  // namespace

void find_open_calls(const Sample& sample, const ProcessView& process,
                     std::vector<OpenCall>& calls) {
  calls.clear();
  for (const auto* node = process.record_at<format::Node>(sample.node); node != nullptr;) {
    const auto* parent = process.record_at<format::Node>(process.address_of(node->parent.get()));
    if (parent == nullptr || parent >= node) break;
    calls.push_back({node, process.address_of(node)});
    node = parent;
  }
  std::ranges::reverse(calls);
  calls.resize(std::min(calls.size(), kDeepestPath));
  for (OpenCall& call : calls) call.number = calls_of(*call.node, process);
}

}  // namespace callcap::sampler
