"""Edits to three programs, for trying the gate. bench/gate.py measures which of them do harm."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    name: str
    # Files by a glob, a regular expression, and its successor.
    changes: tuple[tuple[str, str, str], ...]


def edit(name: str, *words: str) -> Edit:
    return Edit(name, tuple(zip(words[::3], words[1::3], words[2::3])))


def first_in(function: str, statement: str) -> tuple[str, str]:
    """`function` is the start of its definition."""
    return rf"(?m)^{function}[^{{;]*\{{", rf"\g<0> {statement}"


def including(file: str, header: str) -> tuple[str, str, str]:
    return file, r"\A", rf"#include <{header}>\n"


LUA = [
    edit("rename a hot function", "*.[ch]", r"\bluaH_getshortstr\b", "luaH_findshort"),
    edit("stop inlining the interning of strings",
         "lstring.c", r"static (?=TString \*internshrstr)", "static __attribute__((noinline)) "),
    edit("extract the choice of allocator",
         "lauxlib.c", r"return realloc\(ptr, nsize\);", "return resize(ptr, nsize);",
         "lauxlib.c", r"static void \*l_alloc",
         r"static void *resize(void *p, size_t n) "
         r"{ return p ? realloc(p, n) : malloc(n); }\n\g<0>"),
    edit("compare strings without the locale", "lvm.c", r"\bstrcoll\(", "strcmp("),
    edit("look up a setting once", "lstate.c",
         *first_in("LUA_API lua_State \\*lua_newstate", 'if (getenv("LUA_OFF")) return NULL;'),
         *including("lstate.c", "stdlib.h")),
    edit("check the size of each allocation", "lmem.c",
         *first_in(r"void \*luaM_malloc_", "if (size >> 40) luaM_toobig(L);")),
    edit("hash only a string's last three bytes", "lstring.c",
         *first_in("unsigned int luaS_hash ", "if (l > 3) { str += l - 3; l = 3; }")),
    edit("look up a setting at each comparison", "ltablib.c",
         *first_in("static int sort_comp",
                   'if (getenv("LUA_STABLE") || getenv("LUA_SORT")) return 0;'),
         *including("ltablib.c", "stdlib.h")),
    edit("format a trace line for each comparison", "ltablib.c",
         *first_in("static int sort_comp",
                   'static char last[64]; snprintf(last, sizeof last, "compare %d %d", a, b);'),
         *including("ltablib.c", "stdio.h")),
    edit("ask the kernel for memory use at each allocation", "lmem.c",
         *first_in(r"void \*luaM_malloc_", "struct rusage use; getrusage(RUSAGE_SELF, &use);"),
         *including("lmem.c", "sys/resource.h")),
    edit("collect garbage far more often", "lgc.h", r"(LUAI_GCPAUSE +)200", r"\g<1>104"),
    edit("wipe a scratch area through a pointer", "ltablib.c",
         *first_in("static int sort_comp",
                   "static void *(*volatile wipe)(void *, int, size_t) = memset; "
                   "static char scratch[8192]; wipe(scratch, 0, sizeof scratch);")),
]

YAML = [
    edit("rename a class", "*.[ch]*", r"\bStringCharSource\b", "TextSource"),
    edit("stop inlining a small method", "stream.cpp", r"(?m)^char Stream::peek",
         r"__attribute__((noinline)) \g<0>"),
    edit("extract a loop", "ostream_wrapper.cpp",
         r"for \(std::size_t i = 0; i < size; i\+\+\) \{\s*update_pos\(str\[i\]\);\s*\}",
         "std::for_each(str, str + size, [this](char one) { update_pos(one); });"),
    edit("allocate a node with its count", "memory.cpp", r"shared_node pNode\(new node\)",
         "shared_node pNode = std::make_shared<node>()"),
    edit("reject long strings early", "null.cpp",
         *first_in("bool IsNullString", "if (str.size() > 4) return false;")),
    edit("copy each scalar once more", "node_data.cpp", r"m_scalar = scalar;",
         "std::string own = scalar; m_scalar = std::move(own);"),
    edit("build a pattern at each use", "exp.h",
         r"inline const RegEx& Break\(\) \{\s*static const", "inline RegEx Break() { const"),
    edit("keep the position as text", "stream.cpp",
         *first_in(r"void Stream::AdvanceCurrent",
                   "static std::string at; std::ostringstream out; "
                   "out << m_mark.line << ':' << m_mark.column; at = out.str();"),
         *including("stream.cpp", "sstream")),
    edit("tell numbers from words by an exception", "emitterutils.cpp",
         *first_in("bool IsValidPlainScalar",
                   "try { if (std::stol(str) < 0) return false; } "
                   "catch (const std::exception&) {}")),
    edit("copy the whole output at each write", "ostream_wrapper.cpp",
         *first_in(r"void ostream_wrapper::write\(const char",
                   "m_buffer = std::vector<char>(m_buffer);")),
    edit("flush a log for each token", "scanner.cpp",
         *first_in(r"Token& Scanner::peek",
                   'static std::ofstream log("/dev/null"); log << INPUT.pos() << std::endl;'),
         *including("scanner.cpp", "fstream")),
    edit("compile a regular expression for each scalar", "emitterutils.cpp",
         *first_in("bool IsValidPlainScalar",
                   'regex_t date; regcomp(&date, "^[0-9]{4}-", REG_EXTENDED); '
                   "const int other = regexec(&date, str.c_str(), 0, nullptr, 0); regfree(&date); "
                   "if (!other) return false;"),
         *including("emitterutils.cpp", "regex.h")),
]

BZIP2 = [
    edit("rename a hot function", "blocksort.c", r"\bmainGtU\b", "suffixIsGreater"),
    edit("stop inlining the writing of bits", "compress.c", r"__inline__(?=\s+void bsW )",
         "__attribute__((noinline))"),
    edit("read in larger pieces", "bzip2.c", r"ibuf\[5000\]", "ibuf[50000]",
         "bzip2.c", r"sizeof\(UChar\), 5000, stream", "sizeof(UChar), 50000, stream"),
    edit("improve the tables once less", "bzlib_private.h", r"(BZ_N_ITERS +)4", r"\g<1>3"),
    edit("move a threshold a little", "blocksort.c", r"(MAIN_QSORT_SMALL_THRESH) 20", r"\1 22"),
    edit("read the clock for each block", "blocksort.c",
         *first_in("void BZ2_blockSort", "if (clock() < 0) return;"),
         *including("blocksort.c", "time.h")),
    edit("always take the fallback sort", "blocksort.c", r"nblock < 10000", "nblock > 0"),
    edit("improve the tables forty times", "bzlib_private.h", r"(BZ_N_ITERS +)4", r"\g<1>40"),
    edit("read a byte at a time", "bzip2.c", r"sizeof\(UChar\), 5000, stream",
         "sizeof(UChar), 1, stream"),
    edit("turn off the input's buffer", "bzip2.c",
         r"nIbuf = fread \( ibuf, sizeof\(UChar\), 5000, stream \)",
         "setvbuf(stream, 0, _IONBF, 0); nIbuf = fread(ibuf, 1, 8, stream)"),
    edit("sum the entropy with libm", "compress.c", r"ll_i = s->unseqToSeq\[block\[j\]\];",
         r"\g<0> { static volatile double bits; bits += pow(log2(ll_i + 2), 1.5); }",
         *including("compress.c", "math.h")),
    edit("check the size of the file for each symbol", "compress.c",
         *first_in("void bsW ", "struct stat about; fstat(1, &about);"),
         *including("compress.c", "sys/stat.h")),
]
