"""What the tests of both wrappers need."""
import os


def snapshot(directory):
    """Each entry below it. A file or link that is the same in two snapshots was not even written again."""
    def describe(path):
        if path.is_dir() and not path.is_symlink():
            return "directory"
        return path.lstat().st_ino, path.lstat().st_mtime_ns, os.readlink(path) if path.is_symlink() else path.read_bytes()

    return {path: describe(path) for parent, directories, files in os.walk(directory)
            for path in (directory / parent / name for name in directories + files)}


IR = ('target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @k() #0 { ret void }\n'
      'attributes #0 = { "amdgpu-flat-work-group-size"="1,512" "target-cpu"="gfx90a" }\n')


def script_clang(case):
    """A clang that copies its input to its output, where the bounds then show. A .c file is host code."""
    return case.script("clang++", """
        first=$1 triple=amdgcn-amd-amdhsa
        while [ $# -gt 0 ]; do
            case $1 in -o) output=$2 ;; -x) input=$3 ;; -c) input=$2 ;; --version|-fdriver-only) echo clang; exit ;; esac
            shift
        done
        case $input in *.c) triple=x86_64 ;; esac
        if [ "$first" = '-###' ]; then
            echo "clang version 22.1.0"
            printf ' "%s"' "$0" -cc1 -triple $triple -emit-obj -target-cpu gfx90a -O2 -o "$output" -x hip "$input"
            echo
            exit
        fi >&2
        cat "$input" >"$output"
        """)
