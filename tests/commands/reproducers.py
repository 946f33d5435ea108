"""Joins C++ reproducers into one program, as the frontend's header takes a minute each time.

Usage: python3 tests/commands/reproducers.py CASE... > all.cc
The program that is built from it runs the reproducer whose case's stem is its argument.
"""

import pathlib
import subprocess
import sys

from harness import PROGRAM, setting


def compile_command(source):
    folders = [f"{setting('TENSORSIFT_FRONTEND_DIR')}/include"]
    folders += map(setting, ("CUDNN_INCLUDE_DIR", "CUDA_INCLUDE_DIR"))
    libraries = [setting(f"{name}_LIBRARY") for name in ("CUDNN", "CUDART", "NVRTC")]
    flags = [f"-isystem{folder}" for folder in folders] + libraries
    flags += [f"-Wl,-rpath,{pathlib.Path(library).parent}" for library in libraries]
    return ["ccache", "clang++-19", "-std=c++17", source, *flags, "-ldl"]


def join_programs(programs):
    """`programs` has each one's source under the name that will run it."""
    source = choice = ""
    for name, program in programs.items():
        includes, alias, rest = program.partition("namespace fe = ")
        source += f"{includes}namespace of_{name} {{\n{alias}{rest}}}\n"
        choice += f'  if (argv[1] == std::string("{name}")) return of_{name}::main();\n'
    return f"{source}int main(int, char** argv) {{\n{choice}  return 2;\n}}\n"


def join(cases):
    def exported(case):
        command = [PROGRAM, "export", case, "--as", "cpp"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    return join_programs({pathlib.Path(case).stem: exported(case) for case in cases})


if __name__ == "__main__":
    sys.stdout.write(join(sys.argv[1:]))
