"""The results of the newest release that were wrong, and may therefore differ now.

`command` is a regular expression for the command line, which starts with the program and names its input as a path
below tests/cases. The text of any files that were made for it follows. A correction that excuses nothing fails the test,
so the list cannot go stale. A new release empties it.
"""
import collections

Correction = collections.namedtuple("Correction", "command reason only_if_it_failed", defaults=[False])

REMOVED_OPTIONS = {"amdgpu-note-patch": {"--occupancy"}}
# Without it, a listing that was cut at the end of a line passed for a whole one.
ADDED_RECORDS = {"end"}

CORRECTIONS = [Correction(*row) for row in [
    (r"^ptx-fix .*containers/samples/hip-(new-)?rdc\.o$", "AMD bitcode was not seen, so the wrong program passed the file"),
    (r"^amdgpu-note-patch .*faults/outer\.s$", "an edit passed though it could not reach the kernels of included files"),
    (r"^kernel-launches --json launches/(rocprofv3(-truncated)?|rocprof-v2|rocpd-convert)\.csv$",
     "a column that may hold only static LDS was taken to show that there is no dynamic LDS"),
    (r"^amdgpu-note-patch .*containers/samples/hip-(new-)?rdc\.o$", "its bitcode was not read, so no kernel was seen"),
    (r"^amdgpu-note-patch --rules r\.yaml --check .*handwritten/macro\.s", "a check passed a name that no rule could be held to"),
    (r"^ptx-fix --check .*ptx/gate-maxnctapersm-isa-1-4\.ptx$", "a check passed a register budget for a GPU of unknown limits"),
    (r"^amdgpu-note-patch .*(--resources .*amdgpu/gfx803\.hsaco|figures/descriptor\.s)$",
     "the descriptor allocates more registers than the note says"),
    (r"--resources .*(amdgpu/printf\.hsaco|figures/(linked|whole|recursion-sm_60)\.cubin)$",
     "the spills or the stack of called functions were given as 0"),
    (r"^(?!.* --(list|check|audit) ).* containers/samples/(hip-exe|\S+\.(o|so|a|offload|fatbin))$",
     "every edit of a host file, an archive, an offload binary or a fatbin was refused", True),
    (r"^ptx-fix (?!.*--(list|check|audit) ).*faults/zlib-ptx\.fatbin$", "every edit of a fatbin was refused", True),
]]
