#include "runtime/core/flag_pages.h"

#include "common/abi/standby.h"
#include "common/base/atomics.h"
#include "common/base/sys.h"

namespace callcap::runtime {
namespace {

// A further module keeps its zeroes, and so always runs its hooks.
constexpr size_t kMostModules = 1024;

constinit char* pages[kMostModules] = {};
constinit size_t pages_used = 0;
constinit const void* shared_page = nullptr;
constinit bool fixed_flag = false;

void show_flag(char* page) {
  if (shared_page != nullptr && sys::map_again(shared_page, page)) return;
  if (sys::map_anonymous_at(page, sys::page_size()) && shared_page == nullptr && fixed_flag)
    page[abi::kRestingFlag] = 1;
}

void show_to_all(const void* page, bool rests) {
  shared_page = page;
  fixed_flag = rests;
  for (size_t index = 0; index < pages_used; ++index) {
    if (pages[index] != nullptr) show_flag(pages[index]);
  }
}

// The place of that page, or else the first unused one.
size_t place_of(const char* page) {
  size_t index = 0;
  while (index < pages_used && pages[index] != page) ++index;
  return index;
}

}  // namespace

void add_flag_page(char* page) {
  const size_t place = place_of(nullptr);
  if (place_of(page) != pages_used || place == kMostModules) return;
  store(pages[place], page);
  if (place == pages_used) ++pages_used;
  show_flag(page);
}

void remove_flag_page(const char* page) {
  if (const size_t place = place_of(page); place != pages_used) store(pages[place], nullptr);
}

void share_flag(const void* page) { show_to_all(page, false); }

void fix_flag(bool rests) { show_to_all(nullptr, rests); }

}  // namespace callcap::runtime
