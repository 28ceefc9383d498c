"""Runs the named benchmarks, or all of them, each in a process of its own."""

import argparse
import subprocess
import sys

SPEED = (
    *("startup", "ingest", "interfaces", "features", "latency", "large", "budget", "many_runs"),
    *(
        "measures",
        "measures_memory",
        "skipgram",
        "indices",
        "autoencoder",
        "recommender_speed",
        "classifying_speed",
    ),
    *("evaluation", "scaling", "paths", "costs"),
)
ACCURACY = (
    *("recommending", "stack", "stack_signals", "classifying", "roles", "blend", "newcomers", "calibration"),
    *("first_paper", "second_paper", "embedding_table", "index_tables", "ablations"),
)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"Speed: {', '.join(SPEED)}. Accuracy: {', '.join(ACCURACY)}."
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    names = parser.parse_args().names or (*SPEED, *ACCURACY)
    if unknown := set(names) - {*SPEED, *ACCURACY}:
        parser.error(f"there is no benchmark {unknown.pop()!r}; --help lists them")
    failed = []
    for name in names:
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main()
