"""Holds two transcripts against each other."""

import re

# Each is a row of docs/compatibility.md, and a pattern for the lines that it explains.
KNOWN_DIFFERENCES = {
}


def differences(path, kafka, ours):
    """Yields a line for each innermost value that differs."""
    if isinstance(kafka, dict) and isinstance(ours, dict):
        for key in {**kafka, **ours}:
            yield from differences(f"{path} / {key}", kafka.get(key, "absent"),
                                   ours.get(key, "absent"))
    elif isinstance(kafka, list) and isinstance(ours, list) and len(kafka) == len(ours):
        for pair in zip(kafka, ours):
            yield from differences(path, *pair)
    elif kafka != ours:
        yield f"{path}: Kafka {kafka!r}, ours {ours!r}"


def explanation(line):
    """The known difference that the line shows, or None."""
    return next((name for name, pattern in KNOWN_DIFFERENCES.items() if re.search(pattern, line)),
                None)
