"""A load for CPython of classes, generators and text. Usage: python -B library.py SCALE"""
import configparser
import difflib
import html.parser
import io
import pprint
import sys
import tokenize
import unittest
from typing import Iterator


class Tree:
    def __init__(self, depth: int, key: int) -> None:
        self.key = key * 48271 % 2147483647
        self.children = [Tree(depth - 1, self.key + index) for index in range(3 if depth else 0)]

    def __lt__(self, other: "Tree") -> bool:
        return self.key < other.key

    def __iter__(self) -> Iterator["Tree"]:
        yield self
        for child in self.children:
            yield from child


class Load(unittest.TestCase):
    def test_everything(self) -> None:
        for seed in range(int(sys.argv[1])):
            keys = [str(tree.key) for tree in sorted(Tree(7, seed + 1))]
            text = pprint.pformat([{"key": key, "digits": list(key)} for key in keys[:300]])
            self.assertTrue(list(tokenize.generate_tokens(io.StringIO(text).readline)))
            self.assertTrue(list(difflib.unified_diff(keys[:900], keys[50:1000])))
            html.parser.HTMLParser().feed("".join(f"<p id='{key}'>a</p>" for key in keys))
            configparser.ConfigParser().read_string(
                "".join(f"[{index}]\nkey = {key}\n" for index, key in enumerate(keys[:500])))


unittest.main(argv=sys.argv[:1])
