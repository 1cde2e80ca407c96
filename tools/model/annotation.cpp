#include "tools/model/annotation.h"

#include "tools/model/call_sites.h"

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
  Annotator(const Profile& profile, bool full_names) : profile_(profile), full_names_(full_names) {
    for (FunctionIndex function = 0; function < profile.functions.size(); ++function)
      functions_[key_of_symbol(profile.functions[function].symbol)] = function;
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
        annotated.counts_bytes |= call.bytes_counter != 0;
      }
    }
  }

  // Direct calls have been counted already.
  void add_callee(const CallTree& tree, PathIndex path, int64_t work,
                  Annotation& annotation) const {
    const std::vector<SiteShare> sites = sites_of(tree, path, profile_.functions);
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
    return full_names_ ? profile_.names[function].full : profile_.names[function].brief;
  }
  [[nodiscard]] std::string name_of(const Code::CallSite& call) const {
    const auto known = functions_.find(call.key);
    return known != functions_.end() ? name_of(known->second) : name_of_symbol(call.symbol);
  }

  const Profile& profile_;
  bool full_names_;
  std::unordered_map<size_t, FunctionIndex> functions_;
  std::set<std::tuple<const Annotation*, uint64_t, uint32_t>> listed_;
};

}  // namespace

std::map<FunctionIndex, Annotation> annotate(const Profile& profile, const FunctionSet& chosen,
                                             bool full_names) {
  std::map<FunctionIndex, Annotation> annotations;
  if (!profile.has_metric("work")) return annotations;
  const Metric work = profile.metric_named("work");
  Annotator annotator(profile, full_names);
  std::vector<uint32_t> times_on_path(profile.functions.size());
  for (const ThreadGroup& group : profile.groups) {
    const CallTree& tree = group.tree;
    const std::vector<Subtree> subtrees = sum_subtrees(tree);
    Children(tree).walk(
        [&](PathIndex path) {
          const FunctionIndex caller = tree[tree[path].parent].function;
          // The outer call of a recursion holds the work of the inner ones.
          const bool is_outermost = times_on_path[tree[path].function]++ == 0;
          if (tree[path].parent != CallTree::kRoot && chosen[caller])
            annotator.add_callee(tree, path, is_outermost ? work.total(subtrees[path]) : 0,
                                 annotations[caller]);
          if (!chosen[tree[path].function]) return;
          for (const CodeCounts& counts : tree[path].values.lines.all())
            annotator.add_lines(counts, annotations[tree[path].function]);
        },
        [&](PathIndex path) { --times_on_path[tree[path].function]; });
  }
  return annotations;
}

}  // namespace callcap
