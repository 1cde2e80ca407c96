#include "tools/reader/raw_process.h"

namespace callcap::reader {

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
