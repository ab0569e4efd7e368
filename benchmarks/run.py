"""Measure the real app. docs/performance.md gives the method; run this on an idle machine with `make benchmark`."""

import argparse
from importlib import import_module

PARTS = (
    "enter",
    "explore",
    "start",
    "compute",
    "answers",
    "long_texts",
    "sources",
    "circuits",
    "peers",
    "size",
    "corpora",
    "toys",
    "classroom",
    "burst",
    "memory",
    "replicas",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    for part in parser.parse_args().parts or PARTS:
        print(f"\n## {part}", flush=True)
        import_module(part).measure()
