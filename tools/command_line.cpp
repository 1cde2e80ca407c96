// All options are declared in this one file, because CLI11 is slow to compile.
#include "tools/command_line.h"

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <memory>

#include "common/recording/format/files.h"
#include "common/support/failure.h"
#include "tools/commands/commands.h"
#include "tools/launch/options.h"

namespace callcap {
namespace {

using commands::Words;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version",
                          fmt::format("callcap {} (LLVM {}, recording format {})", CALLCAP_VERSION,
                                      CALLCAP_LLVM_VERSION, format::kVersion));
    app_.footer(R"(Example:
  callcap cc -O2 app.c -o app
  callcap record -- ./app
  callcap report)");
    app_.require_subcommand(0, 1);
    // main() runs these itself, so that every argument reaches the compiler as it is.
    app_.add_subcommand("cc", "Compile and link C: Clang with the hooks and the runtime");
    app_.add_subcommand("c++", "The same for C++");
    app_.add_subcommand("fc", "The same for Fortran, with Flang");
    app_.add_subcommand("cargo", "Run Cargo so that it builds Rust with the hooks and the runtime");
    add_flags();
    add_record();
    add_report();
    add_browse();
    add_export();
    add_html();
    add_diff();
    add_merge();
    add_top();
    add_ctl();
    add_clean();
    add_suggest();
    add("doctor", "Check the installation and the machine", "  callcap doctor", commands::doctor);
  }

  int run(int argc, char** argv) {
    for (CLI::App* command : app_.get_subcommands({})) remove_marks(*command);
    Words last_first;
    while (--argc > 0) last_first.push_back(marked(argv[argc]));
    try {
      app_.parse(last_first);
    } catch (const CLI::Success& help_or_version) {
      return app_.exit(help_or_version);
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      throw Failure("{}; see `callcap {}--help`", error.what(),
                    chosen.empty() ? "" : chosen.front()->get_name() + " ");
    }
    if (!command_) throw Failure("no command given; see `callcap --help`");
    return command_();
  }

 private:
  template <class Options>
  struct Command {
    CLI::App& app;
    Options& options;
  };

  template <class Options>
  Command<Options> add(const char* name, const char* summary, const char* examples,
                       int (*run)(const Options&)) {
    auto options = std::make_shared<Options>();
    CLI::App& app = *app_.add_subcommand(name, summary);
    app.footer(fmt::format("Examples:\n{}", examples));
    app.callback([this, options, run] { command_ = [options, run] { return run(*options); }; });
    return {app, *options};
  }

  static void add_directory(CLI::App& app, std::string& directory) {
    app.add_option("DIR", directory, "The recording; default: the newest under ./callcap.out")
        ->type_name("");
  }

  // CLI11 would read a word in brackets, such as [a,b], as a list. So each gets a mark in front
  // before it is parsed, and loses it here.
  static constexpr char kWordMark = '\x01';
  static std::string marked(const std::string& word) {
    return word.starts_with('[') || word.starts_with(kWordMark) ? kWordMark + word : word;
  }
  static void remove_marks(CLI::App& app) {
    for (CLI::Option* option : app.get_options()) {
      option->transform(
          [](const std::string& word) { return word.substr(word.starts_with(kWordMark) ? 1 : 0); });
    }
  }

  static CLI::Option* add_count(CLI::App& app, const char* name, size_t& count, const char* help) {
    return app.add_option(name, count, help)
        ->type_name("N")
        ->check(CLI::Range(1, INT32_MAX).description(""));
  }

  static void add_text_options(CLI::App& app, commands::TextOptions& text) {
    app.add_flag("--table", text.table, "Tab-separated: nanoseconds, full names, no pruning");
    add_count(app, "--width", text.width, "Columns; default: the terminal's, or 100");
    app.add_option("--names", text.names, "How C++ names are shown")->type_name("short|full");
  }

  static void add_pruning(CLI::App& app, PruningOptions& pruning) {
    constexpr const char* kGroup = "Pruning";
    app.add_option("--sort", pruning.sort,
                   "total, self, calls, longest, p99 or a metric; pruning follows it")
        ->type_name("KEY")
        ->group(kGroup);
    app.add_option("--min", pruning.min, "Leave out what is smaller, such as 1% or 2ms")
        ->type_name("AMOUNT")
        ->group(kGroup);
    add_count(app, "--depth", pruning.depth, "At most this many levels")->group(kGroup);
    add_count(app, "--limit", pruning.limit, "At most this many rows")->group(kGroup);
    app.add_flag("--all", pruning.all, "Leave nothing out")->group(kGroup);
  }

  static CLI::Option* add_repeated(CLI::App& app, const char* name, Words& values,
                                   const char* help) {
    return app.add_option(name, values, help)->allow_extra_args(false);
  }

  static void add_source_maps(CLI::App& app, Words& maps) {
    add_repeated(app, "--source-map", maps, "Look for sources in NEW that were built in OLD")
        ->type_name("OLD=NEW");
  }

  static void add_filters(CLI::App& app, Filters& filters) {
    constexpr const char* kGroup =
        "Filters (P is a name as reports print it, or a glob; each may repeat)";
    const auto add_pattern = [&](const char* name, Words& patterns, const char* help) {
      add_repeated(app, name, patterns, help)->type_name("P")->group(kGroup);
    };
    add_pattern("--focus", filters.frames.focus,
                "Only what runs under P; 'A;P' only where A has led to it");
    add_pattern("--hide", filters.frames.hide,
                "Remove these frames; their time goes to the caller");
    add_pattern("--only", filters.frames.only, "Remove all other frames");
    add_pattern("--collapse", filters.frames.collapse, "Make P a leaf that holds its subtree");
    app.add_flag("--merge-templates", filters.frames.merge_templates,
                 "Sum the instances of each template")
        ->group(kGroup);
    app.add_flag("--inlined", filters.frames.inlined,
                 "Give inlined functions frames; needs -g or --callcap-lines")
        ->group(kGroup);
    add_pattern("--thread", filters.threads, "Only these threads, by name or id");
    add_pattern("--process", filters.processes, "Only these processes, by name, id or rank");
    app.add_option("--between", filters.between,
                   "Only from one mark, snapshot or time (1.5s) to another; also start, end")
        ->type_name("A,B")
        ->group(kGroup);
    app.add_flag("--library-rows,!--no-library-rows", filters.library_rows,
                 "Rows for time in libraries; default: in report, browse and html")
        ->group(kGroup);
  }

  void add_flags() {
    auto [app, options] =
        add("flags", "Print the flags for calling Clang yourself",
            R"(  clang $(callcap flags --compile) -O2 app.c $(callcap flags --link --program)
  callcap flags --link -m32 -static
  callcap flags --compile --link --target=aarch64-linux-gnu
  callcap flags --compile --callcap-keep=none

Compile options, which callcap cc, c++, fc and cargo take too:
  --callcap-keep=auto|none|all|GLOB  Which functions are kept from being inlined
  --callcap-exclude=GLOB             No hooks in these functions
  --callcap-exclude-file=GLOB        No hooks in these source files
  --callcap-exclude-from=FILE        The same, with a glob on each line of a file
  --callcap-lines                    Count every line, which gives the metric work
  --callcap-params                   Compile in what --prof callparams needs
  --callcap-standby                  Record nothing, at next to no cost, until asked)",
            commands::flags);
    app.add_flag("--compile", options.compile, "For compiling; takes the --callcap-* options");
    app.add_flag("--link", options.link, "For linking, after the objects; takes -m32 and -static");
    app.add_flag("--program", options.program,
                 "With --link: the result is no shared library, which allows faster hooks");
    app.allow_extras()->parse_complete_callback(
        [&app = app, &options = options] { options.arguments = app.remaining(); });
  }

  void add_record() {
    auto [app, options] = add("record", "Run a program and sample it, or record a running one",
                              R"(  callcap record -- ./app input.txt
  callcap record -o before --mode counts -- ./app
  callcap record -p $(pidof -s server) --for 10s)",
                              commands::record);
    for (const launch::RuntimeOption& option : launch::runtime_options()) {
      const auto set = [&variables = options.variables, &option](const std::string& value) {
        variables[option.variable] = value;
      };
      app.add_option_function<std::string>(option.flag, set,
                                           fmt::format("{} ({})", option.help, option.variable))
          ->type_name(option.value_name);
    }
    app.add_flag("--no-kernel-samples", options.no_kernel_samples,
                 "Sample as if the kernel had refused perf_event_open");
    app.add_option("-p,--pid", options.pid, "Record this running process and its descendants")
        ->type_name("PID")
        ->check(CLI::Range(1, INT32_MAX).description(""));
    app.add_option("--for", options.duration,
                   "With -p: for so long, such as 10s; default: until Ctrl-C")
        ->type_name("TIME");
    app.add_option("PROGRAM", options.program, "The program and its arguments")->type_name("");
    app.positionals_at_end();
  }

  void add_report() {
    auto [app, options] = add("report", "Show a recording as text", R"(  callcap report
  callcap report --view flat --sort calls --limit 10
  callcap report --view callers --focus pool_alloc
  callcap report --view source --focus parse
  callcap report --view latency --focus handle
  callcap report --thread 'worker-*' --collapse 'std::*' --min 2ms)",
                              commands::report);
    add_directory(app, options.directory);
    app.add_option("--view", options.view, fmt::to_string(fmt::join(commands::view_names(), ", ")))
        ->type_name("VIEW");
    app.add_flag("--call-sites", options.call_sites,
                 "For the view of callers: a row for each line that calls");
    add_source_maps(app, options.source_maps);
    add_text_options(app, options.text);
    add_filters(app, options.filters);
    add_pruning(app, options.filters.pruning);
    options.filters.library_rows = true;
  }

  void add_browse() {
    auto [app, options] =
        add("browse", "Explore a recording in the terminal; ? lists the keys",
            "  callcap browse\n  callcap browse before --process postgres", commands::browse);
    add_directory(app, options.directory);
    add_source_maps(app, options.source_maps);
    add_filters(app, options.filters);
    options.filters.library_rows = true;
  }

  void add_export() {
    auto [app, options] = add("export", "Write a recording for another tool",
                              R"(  callcap export --format folded | flamegraph.pl > flame.svg
  callcap export --format pprof -o app.pb.gz && go tool pprof -top app.pb.gz
  callcap export --format folded --metric calls --focus parse)",
                              commands::export_profile);
    add_directory(app, options.directory);
    app.add_option("--format", options.format,
                   fmt::to_string(fmt::join(commands::format_names(), ", ")))
        ->type_name("FORMAT")
        ->required();
    app.add_option("--metric", options.metric,
                   "time (default), calls, or another that was recorded")
        ->type_name("METRIC");
    app.add_option("-o,--output", options.output, "Default: standard output")->type_name("FILE");
    add_filters(app, options.filters);
    add_pruning(app, options.filters.pruning);
  }

  void add_html() {
    auto [app, options] =
        add("html", "Write one page that opens offline",
            "  callcap html -o profile.html\n  callcap html before after", commands::html);
    app.add_option("DIR", options.directories, "The recording, or an old and a new one to compare")
        ->type_name("")
        ->expected(0, 2);
    app.add_option("-o,--output", options.output, "Default: callcap.html; - is standard output")
        ->type_name("FILE");
    app.add_flag("--source", options.with_source, "Put the text of the source files into the page");
    add_source_maps(app, options.source_maps);
    add_filters(app, options.filters);
    add_pruning(app, options.filters.pruning);
    options.filters.library_rows = true;
  }

  void add_diff() {
    auto [app, options] = add("diff", "Compare two recordings, and fail on a regression",
                              R"(  callcap diff before after
  callcap diff before after --fail-on 'work > +10%'
  callcap diff before after --fail-on 'calls > +5% min 10000 in *'
  callcap diff --old a1 a2 a3 --new b1 b2 b3 --view flat --fail-on 'cpu > +10%')",
                              commands::diff);
    app.add_option("OLD", options.old_directory, "The recording to compare with")->type_name("");
    app.add_option("NEW", options.new_directory, "The recording to judge")->type_name("");
    app.add_option("--old", options.old_runs,
                   "Several runs in place of OLD, which tells noise from change")
        ->type_name("DIR");
    app.add_option("--new", options.new_runs, "Several runs in place of NEW")->type_name("DIR");
    app.add_option("--view", options.view, "tree (default), flat")->type_name("VIEW");
    add_repeated(app, "--fail-on", options.rules, "Exit 1 if: METRIC >|< LIMIT [min AMOUNT] [in P]")
        ->type_name("RULE");
    app.add_flag("--literal", options.literal,
                 "Take renamed, extracted and inlined functions for new ones");
    app.add_option("--format", options.format, "text (default) or markdown")->type_name("FORMAT");
    add_text_options(app, options.text);
    add_filters(app, options.filters);
    add_pruning(app, options.filters.pruning);
  }

  void add_merge() {
    auto [app, options] = add("merge", "Join recordings, also from different machines",
                              "  callcap merge -o all node1 node2", commands::merge);
    app.add_option("DIR", options.directories, "The recordings")->type_name("")->required();
    app.add_option("-o,--output", options.output, "A new directory")->type_name("DIR")->required();
  }

  void add_top() {
    auto [app, options] =
        add("top", "Watch a running program", "  callcap top $(pidof server)", commands::top);
    app.add_option("TARGET", options.target,
                   "A recording's directory or a pid; default: the newest")
        ->type_name("");
  }

  void add_ctl() {
    auto [app, options] = add("ctl", "Control a running recording", R"(  callcap ctl 4100 start
  callcap ctl DIR suspend --thread 4101
  callcap ctl DIR mark 2 'cache warm'
  callcap ctl DIR snapshot before && callcap report before)",
                              commands::ctl);
    app.add_option("TARGET", options.target,
                   "A recording's directory (global level) or a pid (process level)")
        ->type_name("")
        ->required();
    app.add_option("ACTION", options.action,
                   "start, stop, suspend, resume, mark, snapshot or status")
        ->type_name("")
        ->required();
    app.add_option("ARGUMENTS", options.arguments,
                   "A mark's number and comment, or a snapshot's directory")
        ->type_name("");
    app.add_option("-o,--output", options.output, "The snapshot's directory")->type_name("DIR");
    app.add_flag("--global", options.global, "Act on the whole recording");
    app.add_option("--process", options.process, "Act on this process")
        ->type_name("PID")
        ->check(CLI::Range(1, INT32_MAX).description(""));
    app.add_option("--thread", options.thread, "Act on this thread")
        ->type_name("TID")
        ->check(CLI::Range(1, INT32_MAX).description(""));
  }

  void add_suggest() {
    auto [app, options] = add("suggest", "Write an exclusion file that makes the hooks cheaper",
                              "  callcap suggest --max-cost 3% -o excluded.txt\n  callcap cc "
                              "--callcap-exclude-from=excluded.txt -O2 app.c",
                              commands::suggest);
    add_directory(app, options.directory);
    app.add_option("--max-cost", options.max_cost, "The hooks' share of the time; default 5%")
        ->type_name("SHARE");
    app.add_option("-o,--output", options.output, "Default: standard output")->type_name("FILE");
  }

  void add_clean() {
    auto [app, options] =
        add("clean", "Remove old recordings", "  callcap clean\n  callcap clean --keep 5 --dry-run",
            commands::clean);
    app.add_option("DIR", options.directory, "Where the recordings are; default: ./callcap.out")
        ->type_name("");
    app.add_option("--keep", options.keep, "How many of the newest stay; default 1")
        ->type_name("N")
        ->check(CLI::Range(0, INT32_MAX).description(""));
    app.add_flag("--all", options.all, "Keep only those that are still running");
    app.add_flag("--dry-run", options.dry_run, "Only say what would be removed");
  }

  CLI::App app_{
      "A call profiler for C, C++, Fortran and Rust: every call counted on its full path.",
      "callcap"};
  std::function<int()> command_;
};

}  // namespace

int run_command_line(int argc, char** argv) { return CommandLine().run(argc, argv); }

}  // namespace callcap
