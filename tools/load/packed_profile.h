// A profile with all its paths, small enough to be kept in a summary and quick to unpack.
#pragma once

#include "tools/queries/query.h"

namespace callcap {

struct PackedTree {
  // Of consecutive paths. Both are compressed numbers.
  struct Block {
    std::string shape;
    std::string numbers;
  };

  PathIndex size = 0;
  std::vector<Block> blocks;
  std::vector<std::pair<PathIndex, Values>> rare;  // Paths that have more than those numbers.
};

// Whether a recording has these at all. If not, a question that needs them is like any other.
struct Features {
  bool lines;
  bool trace;
  bool marks;
  bool openmp;
};

struct PackedProfile {
  Profile rest;  // Its trees are empty.
  std::vector<PackedTree> trees;
  Spread spread;
};

PackedProfile pack(const Profile& profile, const Spread& spread);

// Gives `rest` its trees back. Unless `focus` is empty, they have only the paths of those
// functions, with their callers and callees.
void unpack(const PackedProfile& packed, const FunctionSet& focus, Profile& rest);

}  // namespace callcap
