// The kernel's samples of a process, summed by site. A site is a function's own code, or one of the
// external calls that the cursor's samples know it to make.
#pragma once

#include <span>
#include <unordered_map>

#include "tools/analysis/accounts.h"

namespace callcap::analysis {

// Samples in entry hooks are far more than the hooks add to a run: a function's first instructions
// also wait for its call and for its code to be fetched. About this share of them is the
// function's.
inline constexpr double kShareOfEntryHook = 0.25;

class KernelProfile {
 public:
  static constexpr uint32_t kNoSite = UINT32_MAX;

  // Some rows below a site, from the top down. None, for what is the site's own.
  using Rows = std::vector<Function>;

  struct Site {
    FunctionIndex function = RawNode::kNoFunction;
    bool is_call = false;
    bool is_comparable = true;  // Not if the linker has mixed its code with another function's.
    double seen_ns = 0;         // These two are of the threads that the samples cover.
    double in_hooks_ns = 0;
    std::vector<Rows> pieces{};
    std::vector<double> weights{};  // By piece; and the same for some of its nodes.
    std::map<NodeIndex, std::vector<double>> weights_on_paths{};
  };

  explicit KernelProfile(const RawProcess& process);

  using Samples = std::vector<std::reference_wrapper<const reader::RawKernelSamples>>;
  // Those that can be trusted.
  [[nodiscard]] const Samples& samples() const { return samples_; }

  // `samples` is null for a node's own code.
  [[nodiscard]] uint32_t site_of(NodeIndex node, const reader::RawSamples* samples) const;
  [[nodiscard]] uint32_t site_of(const reader::RawKernelSamples& samples) const;
  [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }

  // Sums the samples of those threads in which they have seen most of the running time.
  void cover(std::span<const Account> accounts);
  [[nodiscard]] bool covers(uint32_t thread) const { return covered_[thread]; }
  // How much of that time they have seen, from 0 to 1.
  [[nodiscard]] double coverage() const { return coverage_; }
  // Of those threads, in the same proportion as a site's `seen_ns`.
  [[nodiscard]] double seen_outside_ns() const { return seen_outside_ns_; }

  // Samples that cannot see the kernel lack the system time. It was spent where other estimates,
  // which `running_ns` gives by site, have more time than they.
  void add_system_time(std::span<const Account> accounts, std::span<const double> running_ns);

  // Of a sample, below its site.
  [[nodiscard]] Rows rows_of(const reader::RawKernelSamples& samples) const;

 private:
  uint32_t add_site(FunctionIndex function, bool is_call);
  void add_piece(uint32_t site, Rows rows, double ns, std::optional<NodeIndex> node);

  const RawProcess& process_;
  Samples samples_;
  std::vector<Site> sites_;
  std::vector<uint32_t> own_sites_;  // By node.
  std::unordered_map<FunctionIndex, uint32_t> sites_of_functions_;
  std::map<std::pair<FunctionIndex, std::string>, uint32_t> sites_of_calls_;
  std::map<std::pair<uint32_t, std::string>, size_t> pieces_;
  std::vector<bool> covered_;
  double coverage_ = 0;
  double seen_outside_ns_ = 0;
};

}  // namespace callcap::analysis
