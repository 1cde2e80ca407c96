// --methods, --classes, --start-at, --stop-at and --time, which are judged once for each function.
// These patterns and those of the compile options go into the recording, so that a report can tell
// which matched nothing.
#include "common/abi/short_names.h"
#include "common/base/glob.h"
#include "common/recording/format/collected.h"
#include "runtime/base/environment.h"
#include "runtime/base/notes.h"
#include "runtime/base/warn.h"
#include "runtime/core/collector.h"
#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

using Use = abi::PatternUse;

struct Glob {
  Use use;
  format::Pattern* record;
  char text[kLongestListItem + 1];
};

struct Published {
  bool is_done;
};

constinit Glob* globs = nullptr;
constinit size_t glob_count = 0;

// A module has one for each pattern that matched in some source file, and one for each that did
// not.
constinit const abi::PatternNote** notes = nullptr;
constinit size_t note_count = 0;

void find_pattern_notes() {
  size_t room = 0;
  for_each_note(
      [&](const abi::Note& note) { room += note.type == abi::NoteType::kPattern ? 1 : 0; });
  if (room != 0)
    notes = static_cast<const abi::PatternNote**>(sys::map_anonymous(room * sizeof *notes));
  if (notes == nullptr) return;
  for_each_note([&](const abi::Note& note) {
    if (note.type == abi::NoteType::kPattern && note_count < room)
      notes[note_count++] = reinterpret_cast<const abi::PatternNote*>(&note + 1);
  });
}

void read_patterns() {
  static constexpr struct {
    const char* variable;
    Use use;
  } kLists[] = {{kMethodsVariable, Use::kMethods},
                {kClassesVariable, Use::kClasses},
                {kStartAtVariable, Use::kStartAt},
                {kStopAtVariable, Use::kStopAt},
                {kTimeVariable, Use::kTime}};
  glob_count = 0;
  timing.has_timed_functions = false;
  for (const auto& option : kLists) {
    const char* list = find_variable(find_environment(), option.variable);
    if (list == nullptr) continue;
    if (!is_pattern_list(list)) {
      warn_of_bad_option(option.variable, kPatternChoices);
      continue;
    }
    if (globs == nullptr)
      globs = static_cast<Glob*>(sys::map_anonymous(5 * kMostPatterns * sizeof(Glob)));
    if (globs == nullptr) break;
    for_each_item(list, [&](const char* item) {
      Glob& glob = globs[glob_count++];
      glob.use = option.use;
      glob.record = nullptr;
      timing.has_timed_functions |= option.use == Use::kTime;
      text::copy(glob.text, item, text::length(item) + 1);
      return true;
    });
  }
}

void note_start_at(format::Process& header) {
  for (size_t index = 0; index < glob_count; ++index)
    header.keeps_hooks_on |= globs[index].use == Use::kStartAt ? 1 : 0;
}

format::Pattern* publish_pattern(Thread& thread, Use use, const char* text, uint32_t matched) {
  const size_t length = text::length(text);
  auto* record = allocate<format::Pattern>(thread, Need::kExtra, length + 1);
  if (record == nullptr) return nullptr;
  record->use = use;
  record->matched = matched;
  text::copy(reinterpret_cast<char*>(record + 1), text, length);
  publish(*record);
  return record;
}

void publish_patterns(Thread& thread) {
  if (exchange(per_recording<Published>().is_done, true)) return;
  for (size_t index = 0; index < glob_count; ++index)
    globs[index].record = publish_pattern(thread, globs[index].use, globs[index].text, 0);
  // Once is enough for these, so forked children leave them out.
  for (size_t left = exchange(note_count, 0); left-- > 0;) {
    const abi::PatternNote& note = *notes[left];
    publish_pattern(thread, note.use, reinterpret_cast<const char*>(&note + 1), note.matched);
  }
}

uint16_t judge_name(const char* qualified_name) {
  uint32_t given = 0;
  uint32_t matched = 0;
  const auto bit = [](Use use) { return 1U << static_cast<uint32_t>(use); };
  for (size_t index = 0; index < glob_count; ++index) {
    const Glob& one = globs[index];
    given |= bit(one.use);
    const auto matches = one.use == Use::kClasses ? glob::matches_scope : glob::matches_function;
    if (!matches(one.text, qualified_name)) continue;
    matched |= bit(one.use);
    if (one.record != nullptr) store(one.record->matched, 1);
  }
  const uint32_t choosing = bit(Use::kMethods) | bit(Use::kClasses);
  return ((given & choosing) != 0 && (matched & choosing) == 0 ? abi::kUnwanted : 0) |
         ((matched & bit(Use::kStartAt)) != 0 ? abi::kStartsHere : 0) |
         ((matched & bit(Use::kStopAt)) != 0 ? abi::kStopsHere : 0) |
         ((matched & bit(Use::kTime)) != 0 && config.mode > Mode::kCounts ? abi::kTimed : 0);
}

uint16_t judge_function(const char* shortened_name) {
  if (glob_count == 0) return 0;
  const size_t size = abi::expand_name(shortened_name, nullptr) + 1;
  if (size == text::length(shortened_name) + 1) return judge_name(shortened_name);
  auto* name = static_cast<char*>(sys::map_anonymous(size));
  if (name == nullptr) return judge_name(shortened_name);
  abi::expand_name(shortened_name, name);
  const uint16_t flags = judge_name(name);
  sys::unmap(name, size);
  return flags;
}

// A scope is timed and has its row whatever the patterns say, but one that names it has matched.
void note_scope(const char* name) {
  for (size_t index = 0; index < glob_count; ++index) {
    const Glob& one = globs[index];
    if ((one.use == Use::kTime || one.use == Use::kMethods) && one.record != nullptr &&
        glob::matches(one.text, name))
      store(one.record->matched, 1);
  }
}

}  // namespace

extern constinit const Collector kPatternCollector{.suits_windows = true,
                                                   .inspect_program = find_pattern_notes,
                                                   .configure = read_patterns,
                                                   .start_process = note_start_at,
                                                   .start_thread = publish_patterns,
                                                   .judge_function = judge_function,
                                                   .note_scope = note_scope};

}  // namespace callcap::runtime
