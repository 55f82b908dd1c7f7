"""The directory of public data, command-line selection, and measurement of time and memory."""

import argparse
import os
import resource
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
DATA_DIRECTORY = Path(os.environ.get("SCGRN_DATA", REPOSITORY_ROOT.parent / "shared" / "data"))
# Defaults are chosen on lower seeds.
FIRST_HELD_OUT_SEED = 1000


def require_data() -> Path:
    """Return `DATA_DIRECTORY`, or exit with status 0 if it does not exist."""
    if not DATA_DIRECTORY.is_dir():
        print(f"Skipped: needs the public data sets, and {DATA_DIRECTORY} is absent (set SCGRN_DATA).")
        raise SystemExit(0)
    return DATA_DIRECTORY


def run_subcommands(
    subcommands: Mapping[str, Callable[[], None]], default: Sequence[str], description: str | None
) -> None:
    """Run the `subcommands` that the command line names, or else those in `default`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", choices=list(subcommands), help=f"default: {' '.join(default)}")
    for name in parser.parse_args().names or default:
        subcommands[name]()


def make_seed_parser(description: str | None, seed_count: int) -> argparse.ArgumentParser:
    """Return a parser with the options that `get_seeds` reads."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=seed_count, help="number of seeds")
    parser.add_argument("--first-seed", type=int, default=FIRST_HELD_OUT_SEED)
    return parser


def get_seeds(arguments: argparse.Namespace) -> range:
    return range(arguments.first_seed, arguments.first_seed + arguments.seeds)


def time_call[T](
    function: Callable[[], T], timer: Callable[[], float] = time.process_time
) -> tuple[float, T]:
    """Return the duration of one call, by default in CPU seconds, and its result."""
    start = timer()
    result = function()
    return timer() - start, result


def measure_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the minimum wall time of `repeat_count` calls."""
    return min(time_call(function, time.perf_counter)[0] for _ in range(repeat_count))


def measure_cpu_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the minimum CPU time of `repeat_count` calls."""
    return min(time_call(function)[0] for _ in range(repeat_count))


def get_peak_bytes(usage: resource.struct_rusage | None = None) -> int:
    """Return the peak resident memory of this process, or of the one that `usage` describes."""
    usage = usage or resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
