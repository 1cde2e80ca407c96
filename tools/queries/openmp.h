// A thread of OpenMP's pool starts in the body of a parallel region, with no caller.
#pragma once

#include "tools/model/profile.h"

namespace callcap {

bool has_openmp(const FunctionTable& functions);

// Puts that work under the path on which the region was entered. If there are several, nothing
// says which had how much, so it goes under what they have in common.
void put_openmp_work_under_its_region(Profile& profile);

}  // namespace callcap
