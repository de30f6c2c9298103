"""The broker reaches the operating system through its env alone, and keeps no global state."""
import re
import subprocess
import unittest

from harness import BIN

LIBRARY = BIN.parent / "broker" / "libbroker.a"

# Functions whose results depend on their arguments alone, and the allocator.
PURE = re.compile("|".join([
    r"malloc|calloc|realloc|reallocarray|free",
    r"mem(chr|rchr|cmp|p?cpy|move|set|mem)",
    r"str(n?len|n?cmp|n?casecmp|r?chr|chrnul|c?spn|pbrk|str|n?cpy|ncat|n?dup|to(u?ll?|d))",
    r"v?snprintf|qsort|bsearch|inet_(pton|ntop)|htonl|l?l?abs",
    r"to(lower|upper)|is(alnum|alpha|digit|space|xdigit)|__ctype_(b|tolower|toupper)_loc",
    r"__errno_location",  # how strtoll reports an overflow
    r"__assert_fail",  # utlist's own assertions
    r"ZSTD_\w+|LZ4F?_\w+|snappy_\w+|(in|de)flate\w*|crc32_(iscsi|z)|pcre2_\w+",
    r"EVP_(sha\d+|MD_get_size|Digest|(En|De)codeBlock)|HMAC|PKCS5_PBKDF2_HMAC|CRYPTO_memcmp",
    r"__(asan|ubsan|gcov)_\w+|__stack_chk_fail|__cpu_model|_GLOBAL_OFFSET_TABLE_",  # the compiler's
]))
# The last words of a process that cannot go on.
DYING = {"assert.c.o": {"abort", "fprintf", "stderr"}}
COMPILERS_DATA = re.compile(r"__odr_asan|__gcov")


def symbols():
    """Yields the object file, name and section of each symbol."""
    # The target makes nm read the plain code, and not the table for link-time optimisation.
    table = subprocess.run(["nm", "--target=elf64-little", "--format=sysv", "--print-file-name",
                            LIBRARY], check=True, capture_output=True, text=True).stdout
    for columns in (line.split("|") for line in table.splitlines() if "|" in line):
        *_, member, name = columns[0].strip().split(":")
        yield member, name, columns[-1].strip()


def is_writable(section):
    return bool(re.match(r"\.t?(data|bss)|\*COM\*", section)) and ".rel.ro" not in section


def unfortified(name):
    return re.sub(r"^__(\w+)_chk$|^__isoc\d\d_(\w+)$", lambda found: found[1] or found[2], name)


class SymbolsTest(unittest.TestCase):
    def test_no_writable_globals(self):
        self.assertGreater(len(list(symbols())), 1000)
        self.assertEqual([(member, name) for member, name, section in symbols()
                          if is_writable(section) and not COMPILERS_DATA.match(name)], [])

    def test_only_pure_functions_from_outside(self):
        defined = {name for _, name, section in symbols() if section != "*UND*"}
        outside = {(member, unfortified(name)) for member, name, section in symbols()
                   if section == "*UND*" and name not in defined}
        self.assertIn(("memory.c.o", "calloc"), outside)
        self.assertEqual(sorted((member, name) for member, name in outside
                                if not PURE.fullmatch(name) and name not in DYING.get(member, ())),
                         [])


if __name__ == "__main__":
    unittest.main()
