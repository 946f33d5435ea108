"""Builds C++ reproducers. Several are joined into one program, as each compile takes a minute.

Usage: python3 tests/commands/reproducers.py CASE... > all.cc
The joined program takes one argument: the file name, without .json, of the case to run.
"""

import pathlib
import re
import shlex
import subprocess
import sys

from harness import PROGRAM, setting


def build_command(source, compile_flags, link_flags, header_folders=()):
    """Builds a file of the current folder.

    ccache serves a compile only if it is apart from the link, and names neither a temporary folder
    nor the checkout. The folders of headers are therefore reached through links.
    """
    links = {f"headers{index}": folder for index, folder in enumerate(header_folders)}
    flags = ["-std=c++17", *compile_flags, *(f"-isystem{link}" for link in links)]
    steps = [["ln", "-sfn", folder, link] for link, folder in links.items()]
    steps.append(["ccache", "clang++-19", *flags, "-c", pathlib.Path(source).name, "-o", "repro.o"])
    steps.append(["clang++-19", "repro.o", *link_flags])
    return ["sh", "-c", " && ".join(map(shlex.join, steps))]


def compile_command(source):
    """Builds a.out against the real frontend and cuDNN."""
    folders = [f"{setting('TENSORSIFT_FRONTEND_DIR')}/include"]
    folders += map(setting, ("CUDNN_INCLUDE_DIR", "CUDA_INCLUDE_DIR"))
    libraries = [setting(f"{name}_LIBRARY") for name in ("CUDNN", "CUDART", "NVRTC")]
    paths = [f"-Wl,-rpath,{pathlib.Path(library).parent}" for library in libraries]
    return build_command(source, [], [*libraries, *paths, "-ldl"], folders)


def join_programs(programs):
    """`programs` maps the argument that will run each reproducer to its source."""
    source = choice = ""
    for name, program in programs.items():
        includes, rest = re.match(r"(.*^#include [^\n]*\n)(.*)", program, re.S | re.M).groups()
        source += f"{includes}namespace of_{name} {{\n{rest}}}\n"
        choice += f'  if (argv[1] == std::string("{name}")) return of_{name}::main();\n'
    return f"{source}int main(int, char** argv) {{\n{choice}  return 2;\n}}\n"


def join(cases):
    def exported(case):
        command = [PROGRAM, "export", case, "--as", "cpp"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    return join_programs({pathlib.Path(case).stem: exported(case) for case in cases})


if __name__ == "__main__":
    sys.stdout.write(join(sys.argv[1:]))
