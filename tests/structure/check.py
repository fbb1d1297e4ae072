"""Checks a built tree against the lists in tests/structure/. docs/testing.md describes them."""

import argparse
import sys
from pathlib import Path

import budgets
import edges
import imports
import processor
from tree import CannotCheck, Tree

CHECKS = {"edges": edges.check, "imports": imports.check, "budgets": budgets.check,
          "processor": processor.check}
SHOWN = {"edges": edges.show, "imports": imports.show, "lines": budgets.show}


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2])
    parser.add_argument("--build", type=Path, default=Path("build"), help="relative to the root")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--only", choices=CHECKS, help="run one check")
    action.add_argument("--show", choices=SHOWN, help="print what the tree has, and check nothing")
    action.add_argument("--update", action="store_true",
                        help="write the edges and imports that the tree has to their lists")
    return parser.parse_args(argv)


def run_checks(tree: Tree, names: list[str]) -> int:
    faults = [fault for name in names for fault in CHECKS[name](tree)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


def main(argv: list[str]) -> int:
    """Returns 1 after a breach, and 2 if the tree could not be checked."""
    arguments = parse_arguments(argv)
    tree = Tree(arguments.root, arguments.build)
    try:
        if arguments.show:
            print(SHOWN[arguments.show](tree))
        elif arguments.update:
            tree.rewrite_list(edges.LIST, edges.show(tree))
            tree.rewrite_list(imports.LIST, imports.show(tree))
        else:
            return run_checks(tree, [arguments.only] if arguments.only else list(CHECKS))
    except (CannotCheck, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
