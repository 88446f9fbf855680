# SPDX-License-Identifier: GPL-2.0
"""Runs, as TAP, every check named SCENE__claim for the scenes on the command line."""
import sys
import traceback

import arm64
import kernel
import life
import user


def main(scenes: list[str]) -> int:
    checks = [(name, check) for module in (kernel, user, life, arm64) for name, check in vars(module).items()
              if "__" in name and name.split("__")[0] in scenes]
    failed = 0
    print(f"1..{len(checks)}")
    for number, (name, check) in enumerate(checks, 1):
        try:
            skip = check()
            print(f"ok {number} {name}" + (f" # SKIP {skip}" if skip else ""))
        except Exception:
            print("".join("# " + line for line in traceback.format_exc(limit=-1).splitlines(True)), end="")
            print(f"not ok {number} {name}")
            failed = 1
    return failed


sys.exit(main(sys.argv[1:]))
