// Recognises functions that were renamed, moved, extracted or inlined between two builds, and calls
// that have moved.
#pragma once

#include "tools/model/patterns.h"

namespace callcap::compare {

// The two must share their functions. A renamed function gets its new name in both. One that was
// extracted or inlined becomes part of its caller, unless a pattern in `named` names it outright.
// A call that has moved into a callee goes back to where it was.
void undo_refactorings(const Patterns& named, Profile& old_profile, Profile& new_profile);

}  // namespace callcap::compare
