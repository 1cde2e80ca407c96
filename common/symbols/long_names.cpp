#include "common/symbols/long_names.h"

#include <llvm/Demangle/ItaniumDemangle.h>
#include <llvm/Support/Allocator.h>

#include <algorithm>
#include <type_traits>
#include <unordered_map>

namespace callcap {
namespace {

namespace itanium = llvm::itanium_demangle;
using itanium::Node;

constexpr size_t kLongestName = 16384;
constexpr size_t kLongestPartOfLongName = 256;

// Makes the parser's nodes, and knows about how long the text of each is.
class MeasuringAllocator {
 public:
  size_t longest_part = SIZE_MAX;

  void reset() { lengths_.clear(); }
  void* allocateNodeArray(size_t count) {
    return memory_.Allocate<Node*>(count);
  }  // NOLINT(readability-identifier-naming)

  template <class T, class... Arguments>
  Node* makeNode(Arguments&&... arguments) {  // NOLINT(readability-identifier-naming)
    const size_t length = std::min((length_of(arguments) + ... + 2), 2 * kLongestName);
    constexpr bool kIsArguments = std::is_same_v<T, itanium::TemplateArgs>;
    if constexpr (kIsArguments || std::is_same_v<T, itanium::FunctionType>) {
      if (length > longest_part) return makeNode<itanium::NameType>(kIsArguments ? "<...>" : "...");
    }
    Node* node = new (memory_.Allocate<T>()) T(std::forward<Arguments>(arguments)...);
    lengths_[node] = length;
    return node;
  }

  template <class T>
  [[nodiscard]] size_t length_of(const T& part) const {
    if constexpr (std::is_convertible_v<T, const Node*>) {
      const auto found = lengths_.find(part);
      return found != lengths_.end() ? found->second : 0;
    } else if constexpr (std::is_same_v<T, itanium::NodeArray>) {
      size_t sum = 0;
      for (const Node* node : part) sum += length_of(node);
      return sum;
    } else if constexpr (requires { part.size(); }) {
      return part.size();
    } else {
      return 1;
    }
  }

 private:
  llvm::BumpPtrAllocator memory_;
  std::unordered_map<const Node*, size_t> lengths_;
};

using Parser = itanium::ManglingParser<MeasuringAllocator>;

std::string text_of(const Node& node) {
  itanium::OutputBuffer buffer;
  node.print(buffer);
  std::string text(buffer.getBuffer(), buffer.getCurrentPosition());
  std::free(buffer.getBuffer());
  return text;
}

}  // namespace

bool abridge_if_too_long(const std::string& mangled, Demangled& parts) {
  const char* end = mangled.data() + mangled.size();
  Parser parser(mangled.data(), end);
  if (parser.ASTAllocator.length_of(parser.parse()) <= kLongestName) return false;
  parser.reset(mangled.data(), end);
  parser.ASTAllocator.longest_part = kLongestPartOfLongName;
  const Node* root = parser.parse();
  if (root == nullptr || parser.ASTAllocator.length_of(root) > kLongestName) return true;
  if (root->getKind() != Node::KFunctionEncoding) {
    parts.name = text_of(*root);
    return true;
  }
  const auto& function = static_cast<const itanium::FunctionEncoding&>(*root);
  parts.name = text_of(*function.getName());
  for (const Node* parameter : function.getParams()) parts.parameters += ", " + text_of(*parameter);
  parts.parameters.replace(0, 2, "(") += ')';
  return true;
}

}  // namespace callcap
