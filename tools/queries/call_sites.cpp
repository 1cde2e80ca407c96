#include "tools/queries/call_sites.h"

#include <fmt/format.h>

#include <cmath>

#include "common/support/strings.h"

namespace callcap {
namespace {

// Returns how often they were reached.
double add_sites(const Values& caller, size_t key, std::vector<SiteShare>& sites) {
  double calls = 0;
  for (const CodeCounts& counts : caller.lines->all) {
    for (const CodeCounts::Item& item : counts.items) {
      if (item.kind != CodeCounts::Item::Kind::kCall || counts.code->calls[item.index].key != key)
        continue;
      sites.push_back({counts.code.get(), counts.scope, counts.code->calls[item.index].position,
                       &item, static_cast<double>(item.count), 0, true});
      calls += sites.back().calls;
    }
  }
  return calls;
}

void add_inlined_sites(const Values& callee, std::vector<SiteShare>& sites) {
  for (const CodeCounts& counts : callee.lines->all) {
    const Code& code = *counts.code;
    if (counts.scope == 0 || counts.items.empty()) continue;
    sites.push_back({&code, code.caller_of(counts.scope), code.scopes[counts.scope].call, nullptr,
                     static_cast<double>(counts.items.back().count), 0, false});
  }
}

}  // namespace

std::vector<SiteShare> sites_of(const CallTree& tree, PathIndex path,
                                const FunctionTable& functions) {
  const Values& caller = tree[tree[path].parent].values;
  const Values& callee = tree[path].values;
  std::vector<SiteShare> sites;
  if (caller.lines->all.empty()) return sites;
  add_inlined_sites(callee, sites);
  add_sites(caller, key_of_symbol(functions[tree[path].function].symbol), sites);
  double known = 0;
  for (const SiteShare& site : sites) known += site.calls;
  // The rest came through a pointer, unless a recursion has added them.
  const double rest =
      callee.recursive && known != 0 ? 0 : static_cast<double>(callee.calls) - known;
  if (rest > 0) {
    const size_t first = sites.size();
    const double through_pointers = add_sites(caller, key_of_symbol(""), sites);
    for (SiteShare& site : std::span(sites).subspan(first)) {
      site.calls *= std::min(rest / through_pointers, 1.0);
      site.is_exact = sites.size() == first + 1;
      known += site.calls;
    }
  }
  if (known == 0) return {};
  for (SiteShare& site : sites) site.share = site.calls / known;
  return sites;
}

std::string place_text(const std::string& path, uint32_t line) {
  return fmt::format("{}:{}", printable(path.substr(path.rfind('/') + 1)), line);
}

}  // namespace callcap
