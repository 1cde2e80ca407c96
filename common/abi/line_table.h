// What --callcap-lines knows of one function: its code as a graph, which counters lie on it, and
// the lines and the work behind each piece. The plugin writes it, the runtime copies it as a
// string, and the tools read it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace callcap::abi {

// Numbers that refer to other entries are indexes. Counters count from 1, and 0 is none.
struct LineTable {
  struct File {
    std::string path;
    std::string md5;  // In hexadecimal digits. Empty if unknown.
    auto fields() { return std::tie(path, md5); }
  };

  // The first is the function itself. Each of the others is one inlined call, after its caller's.
  struct Scope {
    std::string symbol;
    uint32_t file = 0;
    uint32_t line = 0;
    uint32_t call = 0;  // The position from which it was called.
    uint32_t is_local = 0;
    auto fields() { return std::tie(symbol, file, line, call, is_local); }
  };

  // The first is the function's own first line. A line of 0 is unknown.
  struct Position {
    uint32_t scope = 0;
    uint32_t file = 0;
    uint32_t line = 0;
    auto fields() { return std::tie(scope, file, line); }
  };

  // A segment's instructions from one position.
  struct Piece {
    uint32_t position = 0;
    uint32_t work = 0;
    auto fields() { return std::tie(position, work); }
  };

  struct Call {
    uint32_t position = 0;
    std::string symbol;          // Empty for a call through a pointer.
    uint32_t bytes_counter = 0;  // Sums the bytes that it handles.
    auto fields() { return std::tie(position, symbol, bytes_counter); }
  };

  // Instructions that run from first to last. A block ends one at each call that may not return.
  // The first segment is the entry, and each comes after those that dominate it.
  struct Segment {
    enum Flags : uint32_t {
      kStartsOpen = 1,  // It can be reached by a way that is no edge.
      kEndsOpen = 2,    // It can be left by such a way.
      kContinuesBlock = 4,
    };
    uint32_t flags = 0;
    uint32_t counter = 0;
    uint32_t work_without_line = 0;
    std::vector<Piece> pieces{};
    std::vector<Call> calls{};
    auto fields() { return std::tie(flags, counter, work_without_line, pieces, calls); }
  };

  struct Edge {
    uint32_t from = 0;
    uint32_t to = 0;
    uint32_t counter = 0;
    auto fields() { return std::tie(from, to, counter); }
  };

  // Segments and edges are the arcs of a graph in which what enters a vertex leaves it. All open
  // ends meet in one vertex, from which the calls also come. Arcs without a counter form a spanning
  // tree, so their counts follow from the rest.
  struct Arc {
    uint32_t from;
    uint32_t to;
    uint32_t counter;
  };
  static constexpr uint32_t kOutside = 0;
  static constexpr uint32_t kEntry = 1;

  [[nodiscard]] size_t vertex_count() const { return 2 * segments.size() + 1; }

  // Those of the segments, then those of the edges.
  [[nodiscard]] std::vector<Arc> arcs() const {
    const auto start = [&](uint32_t index) {
      return (segments[index].flags & Segment::kStartsOpen) != 0 ? kOutside : 2 * index + 1;
    };
    const auto end = [&](uint32_t index) {
      return (segments[index].flags & Segment::kEndsOpen) != 0 ? kOutside : 2 * index + 2;
    };
    std::vector<Arc> all;
    all.reserve(segments.size() + edges.size());
    for (uint32_t index = 0; index < segments.size(); ++index)
      all.push_back({start(index), end(index), segments[index].counter});
    for (const Edge& edge : edges) all.push_back({end(edge.from), start(edge.to), edge.counter});
    return all;
  }

  uint32_t counters = 0;
  std::string flags;  // Those of the compiler that change the work, such as "-O2 -march=x86-64".
  std::vector<File> files;
  std::vector<Scope> scopes;
  std::vector<Position> positions;
  std::vector<Segment> segments;
  std::vector<Edge> edges;
  uint32_t prices_calls =
      0;  // Its work includes calls of code without hooks. Release 2 lacks this.
  auto fields() {
    return std::tie(counters, flags, files, scopes, positions, segments, edges, prices_calls);
  }
};

// Work counts instructions, and a mem* or str* function takes about one for each word.
inline constexpr uint32_t kBytesPerInstruction = 8;

// A number is written as the LEB128 of its value plus 1, so that no byte is 0. A string or a list
// starts with its length.
struct TableWriter {
  std::string text;

  void write(uint32_t number) {
    uint64_t rest = uint64_t{number} + 1;
    for (; rest >= 128; rest >>= 7U) text += static_cast<char>(rest | 128U);
    text += static_cast<char>(rest);
  }
  void write(std::string& string) {
    write(static_cast<uint32_t>(string.size()));
    text += string;
  }
  template <class T>
  void write(std::vector<T>& list) {
    write(static_cast<uint32_t>(list.size()));
    for (T& item : list) write(item);
  }
  template <class T>
    requires requires(T item) { item.fields(); }
  void write(T& item) {
    std::apply([&](auto&... fields) { (write(fields), ...); }, item.fields());
  }
};

struct TableReader {
  std::string_view text;
  bool is_damaged = false;

  void read(uint32_t& number) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 35 && !text.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(text.front());
      text.remove_prefix(1);
      value |= uint64_t{byte & 127U} << shift;
      number = static_cast<uint32_t>(value - 1);
      if (byte < 128) return;
    }
    is_damaged = true;
  }
  size_t read_length() {
    uint32_t length = 0;
    read(length);
    is_damaged |= length > text.size();
    return is_damaged ? 0 : length;
  }
  void read(std::string& string) {
    const size_t length = read_length();
    string = text.substr(0, length);
    text.remove_prefix(length);
  }
  template <class T>
  void read(std::vector<T>& list) {
    list.resize(read_length());
    for (T& item : list) read(item);
  }
  template <class T>
    requires requires(T item) { item.fields(); }
  void read(T& item) {
    std::apply([&](auto&... fields) { (read(fields), ...); }, item.fields());
  }
};

}  // namespace callcap::abi
