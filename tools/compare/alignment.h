// Brings two recordings into the same terms, so that their functions and paths can be compared.
#pragma once

#include <vector>

#include "tools/model/profile.h"

namespace callcap::compare {

// Gives both the same function table and names. Functions match by demangled name, and by as little
// of their file's path as it takes to tell namesakes apart, so a rebuild elsewhere changes nothing.
void share_functions(Profile& old_profile, Profile& new_profile);

// All threads summed.
struct Side {
  const Profile& profile;
  CallTree tree;
  std::vector<Subtree> subtrees;
  std::vector<bool> has_path;
};

// The two trees have the same paths at the same indexes.
struct Comparison {
  Side before;
  Side after;

  Comparison(const Profile& old_profile, const Profile& new_profile);

  // A metric as each side indexes it.
  struct SharedMetric {
    Metric before;
    Metric after;
  };
  [[nodiscard]] std::vector<SharedMetric> metrics() const;

  // Those of both sides, and what makes the two hard to compare.
  [[nodiscard]] std::vector<std::string> warnings() const;

  // "worker > handle > Cache::put": from below `ancestor` down to `path`.
  [[nodiscard]] std::string path_text(PathIndex ancestor, PathIndex path, bool full_names,
                                      const char* separator = " > ") const;
};

}  // namespace callcap::compare
