#include "common/recording/shared/settings.h"

#include "common/base/hash.h"
#include "common/base/text.h"

namespace callcap {
namespace {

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
  uint32_t chosen = 0;
  const bool valid = for_each_item(text, [&](const char* item) {
    for (const ProfOption& option : kProfOptions) {
      if (!is_word(is_word(item, "default") ? "calltimes" : item, option.name)) continue;
      chosen |= option.flags;
      return true;
    }
    return false;
  });
  if (valid) flags = chosen;
  return valid;
}

ProfChoices prof_choices() {
  ProfChoices choices;
  const char* separator = "a list of ";
  for (const ProfOption& option : kProfOptions) {
    choices << separator << option.name;
    separator = ", ";
  }
  return choices;
}

bool is_pattern_list(const char* text) {
  size_t count = 0;
  return for_each_item(text, [&](const char* /*item*/) { return ++count <= kMostPatterns; });
}

bool parse_mode(const char* text, Mode& mode) {
  for (uint32_t index = 0; index < sizeof kModeNames / sizeof *kModeNames; ++index) {
    if (is_word(text, kModeNames[index])) {
      mode = static_cast<Mode>(index);
      return true;
    }
  }
  return false;
}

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

Launch find_launch(char* const* environment) {
  const auto number_in = [&](const char* name, uint64_t otherwise) {
    const char* value = find_variable(environment, name);
    return value != nullptr ? text::read_number(value) : otherwise;
  };
  // A batch script has Slurm's job and task number too, and so has a shell from `srun --pty`.
  const bool is_slurm_task =
      find_variable(environment, "SLURM_STEP_ID") != nullptr &&
      number_in("SLURM_STEP_NUM_TASKS", number_in("SLURM_NTASKS", UINT64_MAX)) > 1;

  Launch launch;
  static constexpr const char* kRankVariables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                                   "SLURM_PROCID"};
  static constexpr const char* kJobVariables[] = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
                                                  "PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID"};
  const auto value_of = [&](const char* name) {
    return is_slurm_task || text::after(name, "SLURM_") == nullptr
               ? find_variable(environment, name)
               : nullptr;
  };
  for (const char* name : kRankVariables) {
    const char* value = value_of(name);
    if (value != nullptr && launch.rank == 0)
      launch.rank = static_cast<uint32_t>(text::read_number(value)) + 1;
  }
  for (const char* name : kJobVariables) {
    const char* value = launch.rank != 0 ? find_variable(environment, name) : value_of(name);
    if (value != nullptr) launch.job = hash_text(value, launch.job + 1);
  }
  if (const char* inherited = find_variable(environment, kJobVariable)) {
    launch.job = text::read_number(inherited, 16);
    launch.is_inherited = true;
  }
  return launch;
}

}  // namespace callcap
