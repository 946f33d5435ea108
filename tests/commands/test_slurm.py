"""scripts/slurm against a real Slurm of one node on loopback, with tasks that need no GPU."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import unittest

from harness import NO_GPU, PROGRAM, ROOT, CommandTest, wait_for

SCRIPT = ROOT / "scripts/slurm"
# A requeued task waits for its credential to expire. Slurm takes two minutes for that unless
# cred_expire is 5 or more, and drops a task that is made to start any sooner.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes={host} Default=YES
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class SlurmTest(CommandTest):
    def setUp(self):
        super().setUp()
        path = f"{os.environ['PATH']}:/usr/sbin"
        if not all(
            shutil.which(name, path=path) for name in ("slurmd", "slurmctld", "munged", "sbatch")
        ):
            self.skipTest("there is no Slurm")
        host = socket.gethostname().split(".")[0]
        names = {"host": host, "user": getpass.getuser(), "folder": self.folder}
        configuration = self.write(
            "slurm.conf", CONFIGURATION.format(ports=[free_port(), free_port()], **names)
        )
        self.env = {
            "PATH": path,
            "SLURM_CONF": str(configuration),
            "TENSORSIFT": str(PROGRAM),
            **NO_GPU,
        }
        self.write("munge.key", os.urandom(64).hex()).chmod(0o600)
        self.daemons = {}
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        self.serve(
            "munged",
            "-F",
            "--force",
            *(f"--{flag}={self.folder}/munge.{end}" for flag, end in files.items()),
        )
        wait_for((self.folder / "munge.socket").exists)
        for name in ("state", "spool"):
            (self.folder / name).mkdir()
        self.serve("slurmctld", "-D")
        self.serve("slurmd", "-D")
        wait_for(self.is_up)
        self.addCleanup(wait_for, self.is_idle)
        self.addCleanup(self.slurm, None, "scancel", "--partition=all")

    def serve(self, *command):
        with open(self.folder / f"{command[0]}.log", "w") as log:
            daemon = subprocess.Popen(
                command, env={**os.environ, **self.env}, cwd=self.folder, stdout=log, stderr=log
            )
        self.daemons[command[0]] = daemon
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)

    def slurm(self, code, *command):
        return self.run_program(code, *command, env=self.env)

    def is_up(self):
        for name, daemon in self.daemons.items():
            if daemon.poll() is not None:
                self.fail(f"{name} did not start:\n{(self.folder / f'{name}.log').read_text()}")
        return self.slurm(None, "sinfo", "-ho%T").stdout.strip() == "idle"

    def is_idle(self):
        return not self.slurm(0, "squeue", "-h").stdout

    def test_a_campaign_survives_requeueing_and_is_merged(self):
        night = self.folder / "a 100%a night"
        flags = ["--focus", "chain", "--from-scratch", "--time", "25s", "--frontend", "1.23"]
        array = (
            self.slurm(0, SCRIPT, "fuzz", night, 2, "-c1", "--", *flags)
            .stdout.split()[3]
            .rstrip(".")
        )

        def tally(folder):
            state = night / folder / "campaign.json"
            return json.loads(state.read_text())["tally"] if state.exists() else {"cases": 0}

        wait_for(lambda: tally("tasks/0")["cases"] > 0)
        self.slurm(0, "scontrol", "requeue", f"{array}_0")
        wait_for(self.is_idle)
        log = (night / "tasks/0.log").read_text()
        self.assertRegex(log, r"(?s)Fuzzing into .* --jobs 1 .*Interrupted.*Resuming")
        self.assertAlmostEqual(tally("tasks/0")["seconds"], 25, delta=5)
        self.assertEqual(
            tally("merged")["cases"], tally("tasks/0")["cases"] + tally("tasks/1")["cases"]
        )
        self.assertEqual((night / "merge.log").read_text().count("setOperationGraph  (count"), 1)

    def test_a_gate_is_green_with_all_of_its_shards_and_not_without_one(self):
        cases = [
            ROOT / f"corpus/{name}.json" for name in ("add_column", "conv_packed", "matmul_f16")
        ]
        flags = ["--", "--host-only", "--only", *cases]
        self.assertIn(
            "The gate is green: 3 cases",
            self.slurm(0, SCRIPT, "--wait", "gate", "whole", 2, *flags).stdout,
        )
        array = (
            self.slurm(0, SCRIPT, "gate", "part", 2, "--hold", *flags).stdout.split()[3].rstrip(".")
        )
        self.slurm(0, "scancel", f"{array}_1")
        self.slurm(0, "scontrol", "release", f"{array}_0")
        wait_for(self.is_idle)
        self.assertIn("The gate is undecided", (self.folder / "part/merge.log").read_text())
        self.assertIn("not empty", self.slurm(2, SCRIPT, "gate", "whole", 2).stderr)
        self.assertIn("--seed", self.slurm(2, SCRIPT, "fuzz", "new", 2, "--", "--seed", 1).stderr)


if __name__ == "__main__":
    unittest.main()
