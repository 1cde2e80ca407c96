#include "tools/queries/annotation.h"

#include "tools/queries/call_sites.h"
#include "tools/queries/timed_lines.h"

namespace callcap {
namespace {

using Item = CodeCounts::Item;

AnnotatedLine& line_at(const Code& code, const Code::Position& position, Annotation& annotation) {
  AnnotatedFile& file = annotation[code.files[position.file].path];
  file.md5 = code.files[position.file].md5;
  return file.lines[position.line];
}

class Annotator {
 public:
  Annotator(const Query& query, bool full_names) : query_(query), full_names_(full_names) {
    for (FunctionIndex function = 0; function < query.functions.size(); ++function)
      functions_[key_of_symbol(query.functions[function].symbol)] = function;
  }

  void add_lines(const CodeCounts& counts, Annotation& annotation) {
    const Code& code = *counts.code;
    if (listed_.emplace(&annotation, code.id, counts.scope).second) {
      for (const Code::Position& position : code.positions) {
        if (position.scope == counts.scope) line_at(code, position, annotation);
      }
    }
    const auto line_for = [&](uint32_t position) -> AnnotatedLine& {
      return line_at(code, code.positions[code.seen_from(counts.scope, position)], annotation);
    };
    for (const Item& item : counts.items) {
      if (item.kind == Item::Kind::kPosition) {
        AnnotatedLine& line = line_for(item.index);
        line.work += item.work;
        if (code.positions[item.index].scope == counts.scope) line.count += item.count;
      } else if (item.kind == Item::Kind::kCall && !code.calls[item.index].symbol.empty()) {
        const Code::CallSite& call = code.calls[item.index];
        AnnotatedCall& annotated = line_for(call.position).calls[name_of(call)];
        annotated.calls += static_cast<double>(item.count);
        annotated.is_in_line |= item.library_work != 0 && code.knows_work_of(call);
      }
    }
  }

  void add_times(FunctionIndex function, Annotation& annotation) const {
    const TimedLines lines = timed_lines_of(query_, function);
    for (const std::vector<LineTime>* times : {&lines.own, &lines.calls}) {
      for (const LineTime& time : *times) {
        const SourceLine& place = time.line->outermost();
        AnnotatedFile& file = annotation[place.file];
        if (file.lines.empty()) file.md5 = place.md5;
        AnnotatedLine& line = file.lines[place.number];
        SampledTime& sum = time.call == 0 ? line.cpu : line.calls[name_of(time.call)].cpu;
        sum = {sum.ns + time.ns, sum.variance + time.variance};
      }
    }
    // So that a listing begins where the function does.
    const Function& about = query_.functions[function];
    if (!lines.empty() && about.line != 0 && annotation.contains(about.file))
      annotation[about.file].lines[about.line];
  }

  // Direct calls have been counted already.
  void add_callee(const CallTree& tree, PathIndex path, int64_t work,
                  Annotation& annotation) const {
    const std::vector<SiteShare> sites = sites_of(tree, path, query_.functions);
    for (const SiteShare& site : sites) {
      const Code::CallSite* named =
          site.item != nullptr ? &site.code->calls[site.item->index] : nullptr;
      const bool is_direct = named != nullptr && !named->symbol.empty();
      AnnotatedCall& call = line_at(*site.code, site.in_caller(), annotation)
                                .calls[is_direct ? name_of(*named) : name_of(tree[path].function)];
      if (!is_direct) call.calls += site.calls;
      call.work += static_cast<double>(work) * site.share;
      call.has_work |= tree[path].values.has_work;
      call.is_exact &= site.is_exact;
      call.is_split |= sites.size() > 1;
    }
  }

 private:
  [[nodiscard]] const std::string& name_of(FunctionIndex function) const {
    return full_names_ ? query_.names[function].full : query_.names[function].brief;
  }
  [[nodiscard]] std::string name_of(const Code::CallSite& call) const {
    const auto known = functions_.find(call.key);
    return known != functions_.end() ? name_of(known->second) : name_of_symbol(call.symbol);
  }

  const Query& query_;
  bool full_names_;
  std::unordered_map<size_t, FunctionIndex> functions_;
  std::set<std::tuple<const Annotation*, uint64_t, uint32_t>> listed_;
};

}  // namespace

std::map<FunctionIndex, Annotation> annotate(const Query& query, const FunctionSet& chosen,
                                             bool full_names) {
  std::map<FunctionIndex, Annotation> annotations;
  Annotator annotator(query, full_names);
  for (const Query::Group& group : query.groups) {
    if (!query.has(Metric::kWork)) break;
    const Tree& tree = *group.tree;
    const std::vector<bool> is_outermost = tree.outermost();
    for (const PathIndex path : tree.indexes()) {
      const auto& [parent, function, values] = tree[path];
      if (parent != CallTree::kRoot && chosen[tree.caller_of(path)]) {
        annotator.add_callee(tree.paths(), path,
                             is_outermost[path] ? tree.total(path).extras[Metric::kWork] : 0,
                             annotations[tree.caller_of(path)]);
      }
      if (!chosen[function]) continue;
      for (const CodeCounts& counts : values.lines->all)
        annotator.add_lines(counts, annotations[function]);
    }
  }
  for (const auto& [function, times] : query.line_times.functions) {
    if (contains(chosen, function)) annotator.add_times(function, annotations[function]);
  }
  return annotations;
}

}  // namespace callcap
