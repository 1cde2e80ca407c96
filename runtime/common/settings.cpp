#include "common/settings.h"

#include "common/hash.h"
#include "common/text.h"
#include "format/collected.h"

namespace callcap {
namespace {

constexpr const char* kModeNames[] = {"never", "counts", "adaptive", "exact"};

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

const char* skip_space(const char* text) {
  while (*text == ' ' || (*text >= '\t' && *text <= '\r')) ++text;
  return text;
}

}  // namespace

bool is_word(const char* text, const char* word) {
  for (text = skip_space(text); *word != '\0'; ++text, ++word) {
    if (lower(*text) != lower(*word)) return false;
  }
  return *skip_space(text) == '\0';
}

bool parse_count(const char* text, uint32_t& count) {
  text = skip_space(text);
  const uint64_t number = text::read_number(text);
  if (!is_word(text, "") || number < 1 || number > 100'000'000) return false;
  count = static_cast<uint32_t>(number);
  return true;
}

bool parse_prof(const char* text, uint32_t& flags) {
  using namespace format;
  static constexpr struct {
    const char* name;
    uint32_t flags;
  } kOptions[] = {{"default", kProfCalls | kCallTimes},
                  {"calltimes", kProfCalls | kCallTimes},
                  {"calltrace", kProfCalls | kCallTrace},
                  {"callparams", kProfCalls | kCallTrace | kCallParams},
                  {"permethodalloc", kProfAlloc | kAllocPerMethod},
                  {"perclassalloc", kProfAlloc | kAllocPerClass},
                  {"gc", kProfGc | kGcSummary},
                  {"heapdump", kProfGc | kDumpHeap},
                  {"sample", kSample},
                  {"verbose", kVerbose},
                  {"table", kTable}};
  uint32_t chosen = 0;
  const bool valid = for_each_item(text, [&](const char* item) {
    for (const auto& option : kOptions) {
      if (!is_word(item, option.name)) continue;
      chosen |= option.flags;
      return true;
    }
    return false;
  });
  if (valid) flags = chosen;
  return valid;
}

bool is_pattern_list(const char* text) {
  size_t count = 0;
  return for_each_item(text, [&](const char* /*item*/) { return ++count <= kMostPatterns; });
}

bool parse_mode(const char* text, format::Mode& mode) {
  for (uint32_t index = 0; index < sizeof kModeNames / sizeof *kModeNames; ++index) {
    if (is_word(text, kModeNames[index])) {
      mode = static_cast<format::Mode>(index);
      return true;
    }
  }
  return false;
}

const char* mode_name(format::Mode mode) { return kModeNames[static_cast<uint32_t>(mode)]; }

bool parse_start(const char* text, StartRule& rule) {
  if (!is_word(text, "now") && !is_word(text, "wait")) return false;
  rule = is_word(text, "now") ? StartRule::kNow : StartRule::kWait;
  return true;
}

bool parse_size(const char* text, uint64_t& bytes) {
  text = skip_space(text);
  const uint64_t whole = text::read_number(text);
  uint64_t thousandths = 0;
  if (*text == '.') {
    ++text;
    for (uint64_t place = 100; *text >= '0' && *text <= '9'; ++text, place /= 10) {
      thousandths += place * static_cast<uint64_t>(*text - '0');
    }
  }
  text = skip_space(text);
  unsigned shift = 0;
  for (unsigned index = 0; index < 4; ++index) {
    if (lower(*text) == "kmgt"[index]) shift = 10 * (index + 1);
  }
  if (shift != 0) ++text;
  const bool ends = is_word(text, "") || is_word(text, "b") || (shift != 0 && is_word(text, "ib"));
  if (!ends || whole > kLargestSize >> shift) return false;
  const uint64_t size = (whole << shift) + (thousandths << shift) / 1000;
  if (size < kSmallestSize || size > kLargestSize) return false;
  bytes = size;
  return true;
}

const char* find_variable(char* const* environment, const char* name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const char* rest = text::after(*environment, name);
    if (rest != nullptr && *rest == '=') return *skip_space(rest + 1) != '\0' ? rest + 1 : nullptr;
  }
  return nullptr;
}

uint32_t find_rank(char* const* environment) {
  static constexpr const char* kRankVariables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
  for (const char* name : kRankVariables) {
    if (const char* value = find_variable(environment, name))
      return static_cast<uint32_t>(text::read_number(value)) + 1;
  }
  return 0;
}

uint64_t find_job(char* const* environment) {
  if (const char* inherited = find_variable(environment, kJobVariable)) {
    return text::read_number(inherited, 16);
  }
  static constexpr const char* kLauncherVariables[] = {
      "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID"};
  uint64_t job = 0;
  for (const char* name : kLauncherVariables) {
    if (const char* value = find_variable(environment, name)) job = hash_text(value, job + 1);
  }
  return job;
}

}  // namespace callcap
