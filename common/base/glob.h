// The one matcher for the patterns that users type, in the plugin, the runtime and the tools.
//
// `*` stands for any text, `?` for one character, and `[a-z]`, `[!a-z]` or `[[:digit:]]` for one of
// a set. A backslash takes the next character as it is. A pattern also matches its own text, so
// `operator[]` needs no escapes.
#pragma once

namespace callcap::glob {

bool matches(const char* pattern, const char* text);

// Reports leave out template arguments and outer scopes, so a pattern may too: `Box::put` matches
// `lib::Box<int>::put`. One that starts with `::` must match from the outermost scope.
bool matches_function(const char* pattern, const char* qualified_name);

// The same for any class or namespace that encloses the function.
bool matches_scope(const char* pattern, const char* qualified_name);

// A pattern may leave out outer directories.
bool matches_file(const char* pattern, const char* path);

}  // namespace callcap::glob
