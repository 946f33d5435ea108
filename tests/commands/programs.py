"""What the tests of recorded programs share."""

import json
import shutil
import sys
import textwrap

from harness import BUILD, ROOT, CommandTest

STAND_INS = BUILD / "stand_ins"


class ProgramTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment = {
            "PYTHONPATH": str(ROOT / "tests/commands"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "STAND_IN_DRIVER": str(STAND_INS / "driver/libcuda.so.1"),
            "STAND_IN_CUDNN": str(self.release("9.1.0") / "libcudnn.so.9"),
        }

    def release(self, version, stand_in="cudnn", **settings):
        """A cuDNN that both a program and the fake worker can load."""
        settings = {f"FAKE_{key.upper()}": str(value) for key, value in settings.items()}
        folder = self.write(
            f"{version}/settings.json", {"FAKE_VERSION": version, **settings}
        ).parent
        shutil.copy(STAND_INS / stand_in / "libcudnn.so.9", folder)
        return folder

    def program(self, code):
        text = "from stand_in_program import *\n" + textwrap.dedent(code)
        return ["--", sys.executable, self.write("train.py", text)]

    def capture(self, code, *flags, exit_code=0):
        arguments = ["capture", "--out", "mine", "--json", *flags, *self.program(code)]
        result = self.tensorsift(exit_code, *arguments, env=self.environment)
        self.messages = result.stderr
        return json.loads(result.stdout)

    def case_in(self, entry):
        return json.loads((self.folder / entry["case"]).read_text())
