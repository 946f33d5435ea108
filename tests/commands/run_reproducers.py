"""Runs reproducers on a GPU: a failing case's must fail, and its passing neighbour's must pass.

Usage: python3 run_reproducers.py CAMPAIGN|KNOWN_ISSUES --cudnn DIR [--frontend DIR...]

For a campaign, the script runs the stored reproducers of the new findings. For a file of known
issues, it exports those seen on the release --seen-on, in Python if possible and otherwise in C++.
Each --frontend is an unpacked wheel of nvidia-cudnn-frontend for this Python, which legacy cases do
not need. The script needs g++, and cuDNN's headers in the folder ../include of --cudnn.
"""

import argparse
import collections
import concurrent.futures
import dataclasses
import json
import os
import pathlib
import re
import signal
import subprocess
import sys
import tempfile

from harness import PROGRAM
from reproducers import join_programs

FILES = {"python": "repro.py", "cpp": "repro.cc"}
CUDA = pathlib.Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
FRONTEND = re.compile(r"cudnn-frontend(?:==|-)([\d.]+\d)")
STOPPED_FROM_OUTSIDE = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGKILL)


@dataclasses.dataclass
class Trial:
    """One reproducer to run, and whether it ended as it should."""

    cause: str
    verdicts: list  # The verdicts with which the cause was seen to fail.
    must_fail: bool
    case: pathlib.Path
    languages: list  # The first language in which the case can be exported is used.
    source: str = ""
    language: str = ""
    is_right: bool = False

    @property
    def name(self):
        return re.sub(r"\W", "_", self.cause) + ("" if self.must_fail else "_neighbour")

    @property
    def is_legacy(self):
        return json.loads(self.case.read_text()).get("api") == "legacy"

    def accepts(self, code, output):
        if self.must_fail:
            # On a busy GPU any program can time out, so a timeout counts only for a hang.
            timed_out = re.search(r"^(Timeout \(|WRONG: cuDNN hangs)", output, re.M)
            failed = code not in (None, 0, 2, *STOPPED_FROM_OUTSIDE)
            return failed and (not timed_out or "hang" in self.verdicts)
        # If cuDNN refuses the graph, the program exits 0 without checking any value. That counts
        # as a pass only for the neighbour of a crash.
        checked = re.search(r"^OK: .* (is|are) right", output, re.M)
        return code == 0 and bool(checked or self.verdicts == ["crash"])

    def end(self, code, output):
        self.is_right = self.accepts(code, output)
        last = " | ".join(output.strip().splitlines()[-1 if self.is_right else -4 :])
        print(
            f"{'right' if self.is_right else 'WRONG'} {self.name} {self.language} "
            f"{len(self.source.splitlines())} lines, exit {code}: {last[:400]}",
            flush=True,
        )


def trials_of_campaign(folder):
    for path in sorted(folder.glob("findings/*/finding.json")):
        finding = json.loads(path.read_text())
        if finding.get("status", "new") != "new":  # `reduce --evidence` gives no status.
            continue
        cause = path.parent.name, [finding["verdict"]]
        for language, file in FILES.items():
            if path.with_name(file).exists():
                source = path.with_name(file).read_text()
                yield Trial(*cause, True, path.with_name("case.json"), [], source, language)
                if path.with_name("neighbour.json").exists():
                    yield Trial(*cause, False, path.with_name("neighbour.json"), [language])


def trials_of_issues(file, release):
    for issue in json.loads(file.read_text())["issues"]:
        verdicts = {
            verdict
            for entry in issue.get("seen", [])
            if entry.get("cudnn", "") + "-jit" * (entry.get("cudnn_config") == "jit") == release
            for verdict in entry["verdicts"]
        }
        if verdicts:
            for key in ("failing_case", "passing_case"):
                case = file.parent / issue[key]
                yield Trial(issue["id"], [*verdicts], key == "failing_case", case, [*FILES])


class Runner:
    def __init__(self, cudnn, frontends, folder):
        self.cudnn, self.folder = cudnn.resolve(), folder
        self.frontends = {
            next(path.glob("*.dist-info")).stem.rpartition("-")[2]: path.resolve()
            for path in frontends
        }

    def export_and_run_python(self, trial):
        for language in trial.languages:
            command = [PROGRAM, "export", trial.case, "--as", language, "--cudnn", self.cudnn]
            result = subprocess.run(command, capture_output=True, text=True)
            trial.source, trial.language = result.stdout, language
            if trial.source:
                break
        if not trial.source:
            trial.end(None, result.stderr)
        elif not trial.is_legacy and self.frontend_of(trial) is None:
            trial.end(None, "it names no frontend that --frontend has")
            trial.source = ""
        elif trial.language == "python":
            self.run_python(trial)

    def frontend_of(self, trial):
        named = FRONTEND.search(trial.source)
        return self.frontends.get(named[1]) if named and not trial.is_legacy else None

    def run(self, trial, *command):
        libraries = f"{self.cudnn}:{CUDA}/lib64:{os.environ.get('LD_LIBRARY_PATH', '')}"
        env = {"LD_LIBRARY_PATH": libraries, "PYTHONPATH": str(self.frontend_of(trial) or "")}
        env |= dict(re.findall(r"&& (CUDNN_LIB_CONFIG)=(\w+)", trial.source))
        try:
            # While other programs fault, the driver sometimes refuses a context (exit 2).
            for _ in range(2):
                result = subprocess.run(
                    command, env=os.environ | env, capture_output=True, errors="replace", timeout=60
                )
                if result.returncode != 2:
                    break
            trial.end(result.returncode, result.stdout + result.stderr)
        except subprocess.TimeoutExpired:
            trial.end(None, "it ran past 60 s")

    def run_python(self, trial):
        path = self.folder / f"{trial.name}.py"
        path.write_text(trial.source)
        self.run(trial, sys.executable, path)

    def run_cpp(self, trials):
        """Compiles the trials as one program, so they must have the same frontend and flags."""
        path = self.folder / f"{trials[0].name}.cc"
        path.write_text(join_programs({trial.name: trial.source for trial in trials}))
        folders = self.frontend_of(trials[0]), self.cudnn.parent, CUDA
        command = ["g++", *flags_of(trials[0]), path, "-o", path.with_suffix("")]
        command += [f"-I{folder}/include" for folder in folders if folder]
        command += [self.cudnn / "libcudnn.so.9", f"-L{CUDA}/lib64", "-lcudart", "-lnvrtc", "-ldl"]
        built = subprocess.run(command, capture_output=True, text=True)
        for trial in trials:
            if built.returncode == 0:
                self.run(trial, path.with_suffix(""), trial.name)
            else:
                trial.end(None, "\n".join(re.findall(".*(?:error|undefined).*", built.stderr)[:4]))


def flags_of(trial):
    return tuple(re.search(r"g\+\+ (.*) repro\.cc", trial.source)[1].split())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=pathlib.Path)
    parser.add_argument("--cudnn", type=pathlib.Path, required=True)
    parser.add_argument("--frontend", type=pathlib.Path, nargs="+", default=[])
    parser.add_argument("--seen-on", default="9.29.0-jit")
    arguments = parser.parse_args()
    trials = list(
        trials_of_campaign(arguments.source)
        if arguments.source.is_dir()
        else trials_of_issues(arguments.source, arguments.seen_on)
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        runner = Runner(arguments.cudnn, arguments.frontend, pathlib.Path(folder))
        list(pool.map(runner.export_and_run_python, trials))
        groups = collections.defaultdict(list)
        for trial in trials:
            if trial.source and trial.language == "cpp":
                groups[runner.frontend_of(trial), flags_of(trial)].append(trial)
        batches = [
            group[first : first + 4]
            for group in groups.values()
            for first in range(0, len(group), 4)
        ]
        list(pool.map(runner.run_cpp, batches))
    print(f"{sum(trial.is_right for trial in trials)} of {len(trials)} programs are right")
    return 0 if trials and all(trial.is_right for trial in trials) else 1


if __name__ == "__main__":
    sys.exit(main())
