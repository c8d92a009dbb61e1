"""The results of a release that were wrong, and may therefore differ now.

`command` is a regular expression for the command line, which starts with the program and names its input as a path
below tests/cases. The text of any files that were made for it follows. A correction that excuses nothing fails the test,
so the list cannot go stale.
"""
import collections

Correction = collections.namedtuple("Correction", "release command reason only_if_it_failed", defaults=[False])

IR_INPUT = r"(?<!--from-ir )\b\S+\.ll$"

CORRECTIONS = [Correction("f73199c", *row) for row in [
    (IR_INPUT, "IR could not be edited, and ptx-fix could not read it", True),
    (r"--reqd 64 \S+\.ll$", "in IR a required size also sets the flat size, and must respect its lower end"),
    (r"--list (--occupancy )?ir/13-hip-flat-amdgpu\.ll$", "the listing left out the IR's waves per EU"),
    (r"--rules r\.yaml .*ir/14-sycl-max-amdgpu\.ll$", "a required size above the IR's own maximum in x passed"),
    (r"""--from-ir .*"(nvvm\.maxntid|sycl-max-work-group-size)"="2048""", "a maximum above the hardware's says nothing"),
    (r"--from-ir .*sm_80.*nvvm\.cluster_dim", "llc drops a cluster shape below sm_90, and so does --from-ir", True),
    (r"--if-unset .*ptx/(gate-cluster-on-target-not-arch|target-list-last-wins)\.ptx$"
     r"|^(?=.*if[-_]unset)(?=.*sm_80)(?=.*maxclusterrank)(?=.*(reqnctapercluster|required_cluster_blocks))",
     "a cluster maximum that was about to be dropped counted as set, so a second run failed where the first passed"),
    (r"--from-ir faults/(huge|llvm35-syntax)\.ll", "llc reads these files", True),
    (r"ptx-fix .*faults/dwarf-lines\.ptx$", "@@DWARF lines were taken for an input cut short", True),
    (r"ptx-fix .*faults/setmaxnreg-16\.ptx$", "ptxas refuses the count"),
    (r"amdgpu-note-patch .*tuning/out-of-vgprs\.s$", "a kernel that cannot launch with its required size passed"),
    (r"faults/zlib-ptx\.fatbin$", "its zlib member was passed over"),
    (r"faults/v2-no-metadata\.o$", "in code object v2 metadata is optional, so the kernel can launch"),
    (r"faults/v2-local-kernel\.o$", "the kernel was not seen, and edits exited 0"),
]]
