"""Usage: by_folder.py GCOVR_JSON PERCENT

Prints the broker's line coverage by folder, and fails if that of its source is below PERCENT.
"""
import json
import sys
from collections import defaultdict

GENERATED = "generated codecs"


def part_of(path):
    return GENERATED if "/generated/" in path else "/".join(path.split("/")[:2])


def read_lines(report):
    """By part, whether each (file, line) ran. A header's line counts once, wherever it ran."""
    parts = defaultdict(lambda: defaultdict(bool))
    for file in report["files"]:
        for line in file["lines"]:
            if not line.get("gcovr/noncode"):
                parts[part_of(file["file"])][file["file"], line["line_number"]] |= line["count"] > 0
    return parts


def print_row(name, parts):
    run = sum(sum(lines.values()) for lines in parts)
    total = sum(len(lines) for lines in parts)
    percent = 100 * run / total if total else 0
    print(f"{name:<24}{run:>8}{total:>8}{percent:>8.1f}%")
    return percent


def main(path, least_percent):
    with open(path, encoding="utf-8") as file:
        parts = read_lines(json.load(file))
    generated = parts.pop(GENERATED, {})
    print(f"{'':<24}{'run':>8}{'lines':>8}")
    for name in sorted(parts):
        print_row(name, [parts[name]])
    percent = print_row("All source", parts.values())
    print_row(GENERATED, [generated])
    print_row("Source and generated", [generated, *parts.values()])
    if percent < float(least_percent):
        sys.exit(f"The simulation runs {percent:.2f}% of the source, less than {least_percent}%.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
