"""Prints docs/supported-ops.md from the import tables."""

import textwrap

import ingot

INTRODUCTION = """\
# Supported ops

These are the op types that the importers read. A build lists every other op that a model needs, with its nodes, before
it compiles anything. An op below may still refuse an attribute or a type, and then says which.

This page is generated: `.venv/bin/python scripts/list_ops.py > docs/supported-ops.md`."""


def main() -> None:
    print(INTRODUCTION)
    for format_name, ops in ingot.supported_ops().items():
        names = ", ".join(f"`{op}`" for op in ops)
        print(f"\n## {format_name} ({len(ops)})\n\n{textwrap.fill(names, 120)}")


if __name__ == "__main__":
    main()
