#include "tools/model/code.h"

#include <algorithm>
#include <utility>

#include "tools/model/prices.h"

namespace callcap {
namespace {

bool is_sound(const Code& code) {
  const auto has_file = [&](const auto& one) { return one.file < code.files.size(); };
  const auto has_position = [&](const auto& one) { return one.position < code.positions.size(); };
  const auto has_counter = [&](const auto& one) { return one.counter <= code.counters; };
  using std::ranges::all_of;
  bool sound = !code.scopes.empty() && !code.positions.empty() && !code.segments.empty() &&
               code.counters <= code.segments.size() + code.edges.size() + code.calls.size() &&
               code.positions.front().scope == 0 && all_of(code.scopes, has_file) &&
               all_of(code.positions, has_file) && all_of(code.segments, has_counter) &&
               all_of(code.edges, has_counter) && all_of(code.calls, has_position);
  for (uint32_t scope = 1; sound && scope < code.scopes.size(); ++scope)
    sound = code.scopes[scope].call < code.positions.size() && code.caller_of(scope) < scope;
  for (const Code::Position& position : code.positions)
    sound &= position.scope < code.scopes.size();
  for (const Code::Segment& segment : code.segments) sound &= all_of(segment.pieces, has_position);
  for (const Code::CallSite& call : code.calls) sound &= call.bytes_counter <= code.counters;
  for (const Code::Edge& edge : code.edges)
    sound &= std::max(edge.from, edge.to) < code.segments.size();
  return sound;
}

}  // namespace

std::shared_ptr<const Code> Code::decode(uint64_t id, std::string_view text) {
  auto code = std::make_shared<Code>();
  code->id = id;
  code->text = text;
  const std::string whole = code->text + '\1';  // A last field that is missing reads as 0.
  abi::TableReader reader{whole};
  reader.read(static_cast<abi::LineTable&>(*code));
  for (uint32_t index = 0; index < code->segments.size(); ++index) {
    for (Call& call : std::exchange(code->segments[index].calls, {})) {
      const size_t key = key_of_symbol(call.symbol);
      code->calls.push_back(
          {index, call.position, call.bytes_counter, std::move(call.symbol), key});
    }
  }
  return !reader.is_damaged && is_sound(*code) ? code : nullptr;
}

uint32_t Code::price(const CallSite& call) const {
  return prices_calls != 0 ? price_of(call.symbol) : 0;
}

FunctionIndex Code::intern_inlined(uint32_t scope, FunctionTable& functions) const {
  const Scope& one = scopes[scope];
  return functions.intern_inlined({.symbol = one.symbol.empty() ? "[unnamed]" : one.symbol,
                                   .file = files[one.file].path,
                                   .line = one.line,
                                   .defined_once = one.is_local != 0});
}

size_t key_of_symbol(std::string symbol) {
  for (size_t at = 1; symbol.starts_with("_ZN") && at + 1 < symbol.size(); ++at) {
    if (symbol[at] == '1' && (symbol[at - 1] == 'C' || symbol[at - 1] == 'D') &&
        std::string_view("EIB").find(symbol[at + 1]) != std::string_view::npos)
      symbol[at] = '2';
  }
  return std::hash<std::string>()(symbol);
}

}  // namespace callcap
