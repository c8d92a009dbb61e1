"""Runs the terminal sessions of the manual as they are printed, in a copy of the installed examples."""
import os
import re
import shutil
import subprocess

from support.harness import BIN, EXAMPLES, Case


def console_blocks(markdown):
    return re.findall(r"```console\n(.*?)```", markdown, re.S)


def without_figures(text):
    """For output that depends on the compiler's version: its words, without numbers and bars."""
    return re.sub(r"0x[0-9a-f]+|\d+|[#.]{10}", "N", text).split()


class Session(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(EXAMPLES, self.dir, dirs_exist_ok=True, copy_function=shutil.copyfile)
        self.dir.chmod(0o700)

    def run_sessions(self, blocks, comparable=str):
        sessions = "".join(block for block in blocks if block.startswith("$ "))
        steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", sessions, re.M)
        self.assertTrue(steps)
        for line, shown in steps:
            done = subprocess.run(line, shell=True, cwd=self.dir, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                  text=True, env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}",
                                                  "XDG_STATE_HOME": f"{self.dir}/.state"})
            self.assertEqual(comparable(done.stdout), comparable(shown), line)
            has_finding = re.search(" error: | note: would ", shown) and "||" not in line
            fails = has_finding or line.startswith("diff ")
            self.assertEqual(done.returncode, 1 if fails else 0, line)
