#include "tools/binaries/places.h"

namespace callcap::binaries {
namespace {

using Location = AddressSpace::Location;

class StackWalk {
 public:
  StackWalk(const AddressSpace& space, const UserState& state, Location first)
      : space_(space), state_(state), registers_(state.registers), location_(std::move(first)) {}

  // After the first frame, that of a call's last byte.
  [[nodiscard]] const Location& location() const { return location_; }

  bool go_to_caller() {
    const std::optional<FrameRule> rule =
        location_.binary != nullptr ? location_.binary->rule_at(location_.address) : std::nullopt;
    const bool has_rule = rule && (rule->return_address || link_);
    const bool has_gone = has_rule ? follow(*rule) : guess();
    link_.reset();
    return has_gone;
  }

 private:
  [[nodiscard]] int64_t word_size() const { return state_.is_64_bit ? 8 : 4; }

  [[nodiscard]] std::optional<uint64_t> read(uint64_t address) const {
    const uint64_t offset = address - state_.registers.stack;
    if (offset >= state_.stack.size() || offset + word_size() > state_.stack.size())
      return std::nullopt;
    return copy_of<uint64_t>(Bytes(state_.stack).subspan(offset, word_size()));
  }

  bool follow(const FrameRule& rule, bool must_see_call = false) {
    const uint64_t stack =
        (rule.is_by_frame_pointer ? registers_.frame : registers_.stack) + rule.size;
    const std::optional<uint64_t> pc =
        rule.return_address ? read(stack + *rule.return_address) : link_;
    const bool goes_up = rule.return_address ? stack > registers_.stack : stack >= registers_.stack;
    std::optional<Location> caller =
        pc && goes_up ? space_.locate(state_.registers.code_address_in(*pc) - 1) : std::nullopt;
    if (!caller || (must_see_call && (caller->binary == nullptr ||
                                      !caller->binary->callee_before(caller->address + 1))))
      return false;
    if (rule.frame_pointer)
      registers_.frame = read(stack + *rule.frame_pointer).value_or(registers_.frame);
    registers_.stack = stack;
    location_ = std::move(*caller);
    return true;
  }

  // Stubs, much assembly and code that was made at run time have no unwind tables. Their caller
  // is the first that the stack seems to return to, unless a frame pointer leads past a stale one.
  bool guess() {
    constexpr int64_t kFarthestWord = 64;
    const int64_t word = word_size();
    const bool has_frame = registers_.frame - registers_.stack < uint64_t(kFarthestWord * word) &&
                           location_.binary == nullptr;
    if (follow({}, true) || follow({false, word, -word}, true)) return true;
    if (has_frame && follow({true, 2 * word, -word, -2 * word}, true)) return true;
    for (int64_t index = 2; index <= kFarthestWord; ++index) {
      if (follow({false, index * word, -word}, true)) return true;
    }
    return false;
  }

  const AddressSpace& space_;
  const UserState& state_;
  arch::Registers registers_;
  std::optional<uint64_t> link_ = registers_.return_address();  // Only the first frame has it.
  Location location_;
};

const Routine* routine_at(const Location& location) {
  return location.binary != nullptr ? &location.binary->routine_at(location.address) : nullptr;
}

LibraryFunction function_at(const Location& location) {
  if (location.binary == nullptr) return {"[generated code]", ""};
  return {routine_at(location)->name, location.binary->library()};
}

bool is_in_runtime(const LibraryFunction& function) {
  return is_runtime(function.library) || function.symbol.starts_with("__callcap_");
}

// Or may do so. It tells little of what a thread is for.
bool starts_threads(const LibraryFunction& function) {
  return function.library == "libc" || function.symbol == "_start" || function.symbol.empty();
}

// A function may have jumped on, so the frame that the program has called need not be its own.
void name_call(const AddressSpace& space, const std::string& symbol, const Location& outermost,
               const Location& innermost, Place& place) {
  place.call = function_at(outermost);
  if (!symbol.empty() && symbol != place.call.symbol) {
    const bool is_exported_there = outermost.binary != nullptr &&
                                   may_define_imports(place.call.library) &&
                                   outermost.binary->address_of_export(symbol);
    const Binary* library = is_exported_there ? nullptr : space.library_exporting(symbol);
    place.call = {symbol, library != nullptr ? library->library() : place.call.library};
  }
  const bool is_same = place.inner.symbol == place.call.symbol ||
                       (innermost.binary != nullptr && innermost.binary->address_of_export(
                                                           symbol) == routine_at(innermost)->begin);
  if (is_same && place.inner.library == place.call.library) place.inner = {};
}

// A stub's time is then its caller's own, as the call would be without it.
bool leads_to_hooks(const AddressSpace& space, const std::string& symbol) {
  Binary* library = space.library_exporting(symbol);
  return library != nullptr &&
         !library->routine_at(*library->address_of_export(symbol)).hooks.empty();
}

}  // namespace

std::optional<Place> find_place(const AddressSpace& space, const UserState& state) {
  const std::optional<Location> innermost = space.locate(state.registers.pc);
  if (!innermost) return std::nullopt;
  Place place;
  StackWalk walk(space, state, *innermost);
  std::optional<Location> outermost;
  while ((place.function = routine_at(walk.location())) == nullptr ||
         place.function->hooks.empty()) {
    if (!outermost) place.inner = function_at(walk.location());
    outermost = walk.location();
    if (const LibraryFunction one = function_at(*outermost); !starts_threads(one)) place.call = one;
    if (walk.go_to_caller()) continue;
    place.function = nullptr;
    if (place.call.symbol.empty()) place.call = place.inner;
    if (is_in_runtime(place.inner)) place.kind = Place::Kind::kRuntime;
    return place;
  }
  const auto& [binary, address] = walk.location();
  place.binary = binary;
  if (outermost) {
    name_call(space, binary->callee_before(address + 1).value_or(""), *outermost, *innermost,
              place);
    if (place.inner.symbol.empty() && leads_to_hooks(space, place.call.symbol)) place.call = {};
    if (is_in_runtime(place.call) || is_in_runtime(place.inner)) place.kind = Place::Kind::kRuntime;
  } else if (place.function->is_in_hook(address)) {
    place.kind = Place::Kind::kEntryHook;
  }
  if (place.kind == Place::Kind::kProgram) place.lines = &binary->lines_at(address);
  return place;
}

}  // namespace callcap::binaries
