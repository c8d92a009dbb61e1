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
