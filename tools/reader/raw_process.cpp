#include "tools/reader/raw_process.h"

namespace callcap::reader {

double RawProcess::sample_interval_ns() const {
  double weight = 0;
  double count = 0;
  for (const RawNode& node : nodes) {
    weight += static_cast<double>(node.sample_weight);
    count += static_cast<double>(node.samples);
  }
  return count > 0 ? weight / count : 0;
}

PathIndex RawProcess::add_path_to(NodeIndex node, CallTree& tree) const {
  std::vector<FunctionIndex> functions;
  for (; nodes[node].parent != node; node = nodes[node].parent) {
    if (nodes[node].function != RawNode::kNoFunction && !nodes[node].unwanted)
      functions.push_back(nodes[node].function);
  }
  if (functions.empty()) functions.push_back(FunctionTable::kOutside);
  PathIndex path = CallTree::kRoot;
  for (; !functions.empty(); functions.pop_back()) path = tree.child(path, functions.back());
  return path;
}

}  // namespace callcap::reader
