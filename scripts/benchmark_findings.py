#!/usr/bin/env python3
"""Times `report` and `merge` on campaigns with many findings, which are copies of stored ones."""

import argparse
import json
import os
import pathlib
import subprocess
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "tests/data/released/b56012b/campaign"
MASK = 2**64 - 1


def id_of(signature: str) -> str:
    """FNV-1a, and then a draw of SplitMix64."""
    z = 0xCBF29CE484222325
    for byte in signature.encode():
        z = (z ^ byte) * 0x100000001B3 & MASK
    z = (z + 0x9E3779B97F4A7C15) & MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return f"{(z ^ z >> 31) >> 24:010x}"


def write_campaign(folder: pathlib.Path, numbers: range) -> None:
    """Each finding has a trait of its own, so that none is a variant of another."""
    samples = []
    for path in sorted(SAMPLE.glob("findings/*/finding.json")):
        finding = json.loads(path.read_text())
        if finding["verdict"] != "accepted_invalid":
            samples.append((finding, {f.name: f.read_bytes() for f in path.parent.iterdir()}))
    folder.mkdir()
    (folder / "campaign.json").write_bytes((SAMPLE / "campaign.json").read_bytes())
    for number in numbers:
        finding, files = samples[number % len(samples)]
        signature = f"{finding['signature']}, trait {number}"
        own = {"signature": signature, "id": id_of(signature), "aliases": [], "known_as": ""}
        place = folder / "findings" / id_of(signature)
        place.mkdir(parents=True)
        for name, text in (files | {"finding.json": json.dumps(finding | own).encode()}).items():
            (place / name).write_bytes(text)


def measure(*command: str | pathlib.Path) -> str:
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"{command[1]} failed")
    return f"{command[1]} {time.monotonic() - start:.1f} s, {usage.ru_maxrss // 1024} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=ROOT / "build/bin/tensorsift")
    parser.add_argument("--counts", type=int, nargs="+", default=[5000, 20000])
    arguments = parser.parse_args()
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as name:
            folder = pathlib.Path(name)
            parts = [folder / str(task) for task in range(4)]
            for task, part in enumerate(parts):
                write_campaign(part, range(task, count, len(parts)))
            os.sync()
            merge = measure(arguments.program, "merge", folder / "all", *parts)
            report = measure(arguments.program, "report", folder / "all")
            size = (folder / "all/report.html").stat().st_size
            print(f"{count} findings: {merge}; {report}; a page of {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
