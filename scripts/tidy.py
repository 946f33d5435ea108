#!/usr/bin/env python3
"""Runs clang-tidy on all C++ sources, and remembers by content which ones have passed.

Most of clang-tidy's time goes into the headers that a file includes. So the sources that the build
compiles as one unit are checked as one file too, which pays for those headers once.
"""

import concurrent.futures
import dataclasses
import hashlib
import json
import os
import pathlib
import re
import shlex
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache"))
CLANG_TIDY = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
# In a joined file, a use in one source would hide an unused declaration in another. So a source
# with such a declaration also gets these two checks on its own.
USING_CHECKS = "--checks=-*,misc-unused-using-decls,misc-unused-alias-decls"
USING_DECLARATION = re.compile(r"^\s*(using [\w:]+;|namespace \w+ =)", re.MULTILINE)


@dataclasses.dataclass
class Job:
    """One run of clang-tidy."""

    file: pathlib.Path
    compiler: str
    flags: list[str]
    options: list[str] = dataclasses.field(default_factory=list)
    # For a joined file, the "path:line" that each of its lines comes from.
    origins: list[str] = dataclasses.field(default_factory=list)


def join_sources(job: Job, joined: pathlib.Path) -> Job:
    """Copies the sources that CMake's unity file includes into one file.

    Some checks and warnings look only at the main file, so including the sources would not do.
    """
    lines, origins = [], []
    included: set[str] = set()
    for name in re.findall(r'#include "(.*)"', job.file.read_text()):
        source = pathlib.Path(name)
        # What the build generates is not checked, but it is needed to parse the rest.
        text = f'#include "{name}"' if source.is_relative_to(BUILD) else source.read_text()
        for number, line in enumerate(text.split("\n"), 1):
            lines.append("" if line in included else line)
            origins.append(f"{source}:{number}")
        included.update(re.findall(r"^#include .*", text, re.MULTILINE))
    joined.parent.mkdir(exist_ok=True)
    joined.write_text("\n".join(lines))
    return dataclasses.replace(job, file=joined, origins=origins)


def list_jobs() -> list[Job]:
    jobs = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        # Each command ends in "-o OBJECT -c SOURCE".
        compiler, *flags, _, output, _, _ = shlex.split(entry["command"])
        job = Job(pathlib.Path(entry["file"]), compiler, flags)
        (target,) = re.findall(r"CMakeFiles/([^/]+)\.dir/", output)
        if job.file.parent.name == "Unity":
            jobs.append(join_sources(job, BUILD / "tidy" / f"{target}_{job.file.stem}.cc"))
        elif not target.endswith("_by_file"):
            jobs.append(job)
        elif not job.file.is_relative_to(BUILD) and USING_DECLARATION.search(job.file.read_text()):
            jobs.append(dataclasses.replace(job, options=[USING_CHECKS]))
    # The largest files start first, so that no core is left waiting for one at the end.
    return sorted(jobs, key=lambda job: -job.file.stat().st_size)


def check(job: Job, tool: bytes) -> bool:
    """Returns whether the job passes, and prints what clang-tidy says if it does not."""
    command = [*CLANG_TIDY, *job.options, str(job.file), "--", *job.flags]
    preprocess = [job.compiler, *job.flags, "-E", "-frewrite-includes", str(job.file)]
    text = subprocess.run(preprocess, capture_output=True, check=False).stdout
    # Without the checkout's path in the key, all checkouts share their results.
    content = (tool + shlex.join(command).encode() + text).replace(bytes(ROOT), b"")
    passed = CACHE / "tensorsift/clang-tidy" / hashlib.sha256(content).hexdigest()
    if passed.exists():
        return True
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        report = result.stdout + result.stderr
        if job.origins:
            place = re.escape(str(job.file)) + r":(\d+)"
            report = re.sub(place, lambda match: job.origins[int(match[1]) - 1], report)
        print(report, flush=True)
        return False
    passed.parent.mkdir(parents=True, exist_ok=True)
    passed.touch()
    return True


def main() -> int:
    tool = subprocess.check_output([CLANG_TIDY[0], "--version"])
    tool += (ROOT / ".clang-tidy").read_bytes()
    jobs = list_jobs()
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda job: check(job, tool), jobs))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
