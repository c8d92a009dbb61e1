"""AMDGPU objects with any figures, made with no compiler."""
import fcntl
import os
import pty
import struct
import subprocess
import termios

from support import layouts
from support.harness import Case, command


def kernel(name="k", vgprs=32, spills=0, stack=0, lds=0, flat=256, reqd=None, scalar_spills=0):
    """A figure of None is left out, as a hand-written kernel may do."""
    entry = {".name": name, ".symbol": name + ".kd", ".wavefront_size": 64, ".sgpr_count": 16, ".vgpr_count": vgprs,
             ".vgpr_spill_count": spills, ".private_segment_fixed_size": stack, ".group_segment_fixed_size": lds,
             ".max_flat_workgroup_size": flat, ".reqd_workgroup_size": reqd, ".sgpr_spill_count": scalar_spills}
    return {key: value for key, value in entry.items() if value is not None}


class Objects(Case):
    def object(self, *kernels, name="k.o"):
        """For gfx90a: a CU has 4 SIMDs, each with 512 VGPRs for at most 8 waves of 64, and 64 KiB of LDS."""
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        self.write(name, layouts.relocatable(layouts.pack({"amdhsa.version": [1, 2], "amdhsa.kernels": list(kernels)})))
        return name

    def rules(self, fields, pattern="k"):
        self.write("r.yaml", f"rules:\n  - {{kernel: '{pattern}', {fields}}}\n")
        return "--rules=r.yaml"

    def on_terminal(self, width, *arguments, way_in=("amdgpu-note-patch", "--list", "--resources"), status=0, **env):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
        done = subprocess.run(command(*way_in, "-q", *arguments), cwd=self.dir,
                              stdout=theirs, stderr=theirs, env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **env},
                              timeout=60)
        self.assertEqual(done.returncode, status)
        os.write(theirs, b"\0")
        os.close(theirs)
        text = b""
        while not text.endswith(b"\0"):
            text += os.read(ours, 4096)
        return [line for line in text[:-1].decode().splitlines() if "[cannot-launch]" not in line
                and "note:" not in line]
