// A recording of each format version must open, whole, for good. Never make these anew.
// What was counted or measured is pinned here. Estimates may improve, so none is.
#include <algorithm>

#include "common/base/hash.h"
#include "tests/support/sandbox.h"
#include "tools/reader/recording_reader.h"

namespace callcap::test {
namespace {

using Format = Sandbox;

// One small program, once for each target, with every collector on.
TEST_F(Format, VersionOneOpensWhole) {
  ok(R"(tar -xzf "$SOURCE/tests/recordings/version-1.tar.gz")");
  EXPECT_THAT(report("--width 500"),
              AllOf(HasSubstr("2 processes"), Not(HasSubstr("readable part"))));
  EXPECT_EQ(calls(), (Counts{{"main", 2},
                             {"main;hot", 40000},
                             {"main;down", 2},
                             {"main;down;down", 18},
                             {"main;route", 2},
                             {"main;route;keep", 2}}));
  EXPECT_EQ(calls("--process everything-32 --between 1,2"), (Counts{{"main;hot", 20000}}));
  EXPECT_EQ(folded("live"), (Counts{{"main;route;keep", 24}}));
  EXPECT_THAT(folded("wait"), Contains(::testing::Key("main;route;keep")));
  EXPECT_EQ(table("--view types").at(0)["type"], "Token");
  EXPECT_EQ(table("--view heap").at(0)["dump"], "late");
  EXPECT_EQ(table("--view measures").at(0)["sum"], "14");
  EXPECT_THAT(report("--view trace --process everything-64"), HasSubstr("keep(count=3)"));
  EXPECT_EQ(folded("ticks"), (Counts{{"main;route;keep", 3}}));
}

// Each archive has a record of every kind from both targets, and what its version exported of them.
// tests/recordings/make wrote it.
class Released : public Sandbox, public ::testing::WithParamInterface<const char*> {
 protected:
  Released() {
    ok(fmt::format(R"(tar -xJf "$SOURCE/tests/recordings/{}-full.tar.xz")", GetParam()));
  }

  // `command` gets $file, an old export, and $recording, and prints how today's export differs.
  void expect_no_difference(const char* files, size_t count, const char* command) const {
    const Lines names = split(ok(fmt::format("ls -d {}", files)));
    EXPECT_EQ(names.size(), count);
    for (const std::string& name : names) {
      const Result result = run(fmt::format("file={}; recording=${{file%.*}}; {}", name, command));
      EXPECT_EQ(result.status, 0) << name << result.err;
      EXPECT_EQ(result.out, "") << name;
      EXPECT_THAT(result.err, Not(HasSubstr("readable part"))) << name;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Released, ::testing::Values("version-1", "version-2", "version-3"),
                         [](const auto& test) { return fmt::format("v{}", test.index + 1); });

// Fields may be added, and warnings reworded. Even a timed call's time has the estimated cost of
// the hooks taken out, and the times decide which calls are stalls and which tree comes first.
TEST_P(Released, JsonKeepsEveryCountAndMeasurement) {
  expect_no_difference("*.json", 11, R"sh(callcap export $recording --format json |
    jq -c --slurpfile old $file '(.trees |= sort_by(.threads)) as $new | $old[0] | .trees |= sort_by(.threads) |
      del(.warnings, .stalls, (.threads[] | .total_ns, .hook_ns, .cpu_ns, .queued_ns, .unknown_ns, .user_ns, .system_ns),
          (.trees[].paths[] | .self_ns, .total_ns, .longest_ns, .sampled, .unsure, .self.wait, .self.cpu)) |
      (paths(type != "object" and type != "array") as $path |
        select(getpath($path) != ($new | getpath($path))) | $path),
      (paths(type == "array") as $path |
        select((getpath($path) | length) != ($new | getpath($path) | length)) | $path)')sh");
}

// The order of the lines does not matter.
uint32_t checksum_of(Lines lines) {
  std::ranges::sort(lines);
  uint64_t sum = 0;
  for (const std::string& line : lines) sum = hash_text(line.c_str(), sum + 1);
  return static_cast<uint32_t>(sum);
}

// All that the estimates start from: ticks, samples, long calls and the kernel's accounts.
Lines measurements_in(const std::filesystem::path& recording) {
  FunctionTable functions;
  reader::RecordingReader reader(recording, functions);
  Lines lines;
  for (const recording::ProcessFile& file : reader.files()) {
    const reader::RawProcess process = reader.read(file).value_or(reader::RawProcess());
    std::vector<std::string> paths;
    for (const reader::RawNode& node : process.nodes) {
      paths.push_back(node.function == reader::RawNode::kNoFunction
                          ? std::to_string(process.threads[node.thread].tid)
                          : paths[node.parent] + ';' + functions[node.function].symbol);
      lines.push_back(fmt::format("{} {} {} {} {}", paths.back(), node.self_ticks,
                                  node.longest_ticks, node.samples, node.sample_weight));
    }
    for (const reader::RawSamples& one : process.samples) {
      if (one.weight_ns + one.queued_ns != 0)
        lines.push_back(fmt::format("{} {} {} {} {}", paths[one.node], one.external_call,
                                    one.weight_ns, one.blocked_ns, one.queued_ns));
    }
    for (const reader::RawKernelSamples& one : process.kernel_samples)
      lines.push_back(fmt::format("{} {} {} {} {}", one.node ? paths[*one.node] : "",
                                  one.call.symbol, one.inner.symbol,
                                  one.line != nullptr ? one.line->number : 0, one.weight_ns));
    for (const reader::RawIntervals& one : process.intervals)
      lines.push_back(
          fmt::format("{} {} {} {}", paths[one.node], one.count, one.ticks, one.long_ticks));
    for (const reader::RawStall& one : process.stalls)
      lines.push_back(fmt::format("{} {} {} {}", paths[one.culprit], one.start_ns, one.duration_ns,
                                  one.blocked_ns));
    for (const reader::RawSlice& one : process.timeline)
      lines.push_back(fmt::format("{} {} {}", paths[process.samples[one.samples].node],
                                  one.start_ns, one.end_ns));
    for (const reader::RawThread& one : process.threads)
      lines.push_back(fmt::format("{} {} {} {} {}", one.tid, one.account.cpu_ns,
                                  one.account.queued_ns, one.final_account.user_ns,
                                  one.final_account.system_ns));
  }
  return lines;
}

// No export holds these, so the checksums are of what the released version read.
TEST_P(Released, MeasuredTicksAndSamplesAreUnchanged) {
  const std::map<std::string, Counts> expected{{"version-1",
                                                {{"32-counts", 3649943001},
                                                 {"32-full", 4039835857},
                                                 {"32-killed", 2411595511},
                                                 {"32-sampled", 469735584},
                                                 {"32-traced", 3072675772},
                                                 {"64-counts", 3993795399},
                                                 {"64-full", 3168166125},
                                                 {"64-killed", 3010462429},
                                                 {"64-sampled", 4087528797},
                                                 {"64-traced", 3100247872}}},
                                               {"version-2",
                                                {{"32-counts", 2984089028},
                                                 {"32-full", 3066943870},
                                                 {"32-killed", 2202759916},
                                                 {"32-sampled", 759377797},
                                                 {"32-traced", 1174819292},
                                                 {"64-counts", 1456692982},
                                                 {"64-full", 4185022954},
                                                 {"64-killed", 3634744023},
                                                 {"64-sampled", 2441442626},
                                                 {"64-traced", 2725228861}}},
                                               {"version-3",
                                                {{"32-counts", 2867198496},
                                                 {"32-full", 2371355997},
                                                 {"32-killed", 2572859051},
                                                 {"32-sampled", 3688011703},
                                                 {"32-traced", 3711885271},
                                                 {"64-counts", 4224026018},
                                                 {"64-full", 3973880501},
                                                 {"64-killed", 1164538875},
                                                 {"64-sampled", 3022405601},
                                                 {"64-traced", 2379284487}}}};
  Counts found;
  for (const std::string& name : split(ok("ls -d [36]*/ | tr -d /")))
    found[name] = checksum_of(measurements_in(directory() / name));
  EXPECT_EQ(found, expected.at(GetParam()));
}

TEST_F(Format, LineCountsOfVersionTwoAreUnchanged) {
  ok(R"(tar -xJf "$SOURCE/tests/recordings/version-2-full.tar.xz")");
  Counts found;
  for (const std::string& name : split(ok("ls -d [36]*/ | tr -d / | grep -v full"))) {
    ok("rm -rf rec; mv " + name + " rec");
    Lines lines;
    for (Record& row : table("--view source"))
      lines.push_back(fmt::format("{} {} {}", row["line"], row["count"], row["work"]));
    found[name] = checksum_of(lines);
  }
  EXPECT_EQ(found, (Counts{{"32-counts", 1535630023},
                           {"32-killed", 1390237180},
                           {"32-sampled", 1858217023},
                           {"32-traced", 3678027200},
                           {"64-counts", 3464999552},
                           {"64-killed", 1597236674},
                           {"64-sampled", 2180127170},
                           {"64-traced", 1734281148}}));
}

// These two formats hold one metric, which is the time if there is one.
TEST_P(Released, ExportsOfCountsAreUnchanged) {
  expect_no_difference("{*-counts,merged}.{folded,callgrind,speedscope}", 9,
                       "callcap export $recording --format ${file##*.} | cmp - $file");
}

TEST_P(Released, CallgrindKeepsEveryCount) {
  write("counted.awk", R"(/^events:/ { for (i = 2; i <= NF; i++) is_counted[i] = $i !~ /_ns$/ }
    /^c?fn=/ { split($1, parts, "="); if (NF > 1) names[parts[2]] = substr($0, length($1) + 2); last[parts[1]] = names[parts[2]] }
    /^calls=/ { call = last["cfn"] " " $0 }
    /^[0-9]/ {
      counts = ""
      for (i = 2; i in is_counted; i++) if (is_counted[i]) counts = counts " " $i
      if (counts ~ /[1-9]/) print last["fn"], call, $1, counts
      call = ""
    })");
  expect_no_difference("*.callgrind", 11, R"sh(counted() { awk -f counted.awk | sort; }
    callcap export $recording --format callgrind | counted | grep . | diff - <(counted < $file))sh");
}

TEST_P(Released, PprofKeepsEveryCount) {
  write("counted.awk", R"(/^Locations/ { exit }
    /\[dflt\]/ { for (i = 1; i <= NF; i++) is_counted[i] = $i !~ /nanoseconds/ }
    /^ *-?[0-9]/ { counts = ""; for (i = 1; i in is_counted; i++) if (is_counted[i]) counts = counts " " $i + 0 }
    /process:/ && counts ~ /[1-9]/ { print counts, $0 })");
  expect_no_difference(
      "*.pprof", 11,
      R"sh(counted() { go tool pprof -raw $1 > raw && awk -f counted.awk raw | sort; }
    callcap export $recording --format pprof -o new && counted $file > old && counted new | grep . | diff - old)sh");
}

// Stalls and their threads may be added, and the frames of samples are laid out by estimate.
TEST_P(Released, ChromeKeepsTracesMarksAndValues) {
  expect_no_difference(
      "*.chrome", std::string(GetParam()) == "version-1" ? 9 : 11,
      R"sh(events() { jq -c '.traceEvents[] | select(.ph != "M" and .cat != "sample" and (.name | startswith("stall in") | not))'; }
    callcap export $recording --format chrome | events | cmp - <(events < $file))sh");
}

TEST_P(Released, RangesAreUnchanged) {
  expect_no_difference("*.between-*", 6,
                       "callcap export $recording --format folded --metric calls --between "
                       "${file##*between-} | diff - $file");
}

TEST_P(Released, ComparesAndMergesWithTodaysRecordings) {
  build_program("everything.cpp", "-O2 -g --callcap-params");
  record("--mode counts");
  EXPECT_THAT(ok("callcap diff 64-counts rec --fail-on 'calls > +0 in hot' "
                 "--fail-on 'calls < -0 in hot'"),
              HasSubstr("ok 'calls > +0 in hot'"));
  const int64_t own = calls().at("main;hot");
  ok("mv rec today && callcap merge -o rec 64-counts today");
  int64_t both = 0;
  // Built in different directories, its static functions are namesakes.
  for (const auto& [path, count] : calls("--focus hot")) both += count;
  EXPECT_EQ(both, 2 * own);
}

}  // namespace
}  // namespace callcap::test
