"""pip's way into the build (PEP 517): it runs configure and make, and packs what they install.

It needs only the standard library, so pip needs no package index, which a cluster often cannot reach.
"""
from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

Settings = dict[str, "str | list[str]"]

SOURCES = ("configure.ac Makefile.am pyproject.toml CONTRIBUTING.md NEWS README README.md "
           ".ci .clang-format .clang-tidy .flake8 data docs scripts src tests").split()
# What a build inside the checkout leaves among the sources, and make would take as up to date.
LEFTOVERS = "*.o", "*.lo", ".deps", ".libs", ".dirstamp", "__pycache__"
TOOLS = "autoreconf", "automake", "libtoolize", "make", "pkg-config"
ADVICE = """README.md lists what the build needs, under Install; on Debian, scripts/setup build installs it.
To give configure an option: pip install --config-settings=configure=--without-libdw ..."""


def run(tree: Path, *command: str) -> None:
    if subprocess.run(command, cwd=tree, stdin=subprocess.DEVNULL).returncode != 0:
        sys.exit(f"launchbounds: error: {command[0]} failed, for the reason above.\n{ADVICE}")


def work_folder() -> tempfile.TemporaryDirectory[str]:
    """libtool cannot build or install in a path with a space, or with another character that a shell reads."""
    plain = re.fullmatch(r"[\w./+-]+", tempfile.gettempdir())
    return tempfile.TemporaryDirectory(dir=None if plain else "/tmp")


def configure_copy(work: Path, settings: Settings | None) -> Path:
    """A copy, since the checkout may be read-only or hold a build of its own."""
    missing = [tool for tool in TOOLS if not shutil.which(tool)]
    if missing:
        sys.exit(f"launchbounds: error: the build needs {', '.join(missing)} on PATH.\n{ADVICE}")
    tree = work / "tree"
    (tree / "build-aux/m4").mkdir(parents=True)
    for name in SOURCES:
        if os.path.isdir(name):
            # Some of the tests' inputs are objects.
            ignore = None if name == "tests" else shutil.ignore_patterns(*LEFTOVERS)
            shutil.copytree(name, tree / name, symlinks=True, ignore=ignore)
        else:
            shutil.copy2(name, tree)
    given = (settings or {}).get("configure", [])
    options = shlex.split(given if isinstance(given, str) else " ".join(given))
    # Automake splits $PYTHON at spaces, and the path of an environment may have some.
    (work / "interpreter").symlink_to(sys.executable)
    run(tree, "autoreconf", "--install")
    run(tree, "./configure", "--quiet", "--disable-dependency-tracking", "--disable-static", *options,
        "--enable-shared", "--enable-static-deps", f"--prefix={work}/prefix", f"PYTHON={work}/interpreter")
    return tree


def version() -> str:
    return str(re.findall(r"AC_INIT\(\[launchbounds\], \[(.*?)\]", Path("configure.ac").read_text("utf-8"))[0])


def metadata() -> bytes:
    return (f"Metadata-Version: 2.1\nName: launchbounds\nVersion: {version()}\n"
            "Summary: Lists, checks, edits and tunes the launch bounds of GPU kernels\nRequires-Python: >=3.9\n"
            "Description-Content-Type: text/markdown\n\n").encode() + Path("README.md").read_bytes()


def write_wheel(path: Path, files: dict[str, tuple[bytes, int]], record_name: str) -> None:
    """`files` gives each name its content and mode."""
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    for name, (content, _) in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        rows.writerow([name, f"sha256={digest}", len(content)])
    rows.writerow([record_name, "", ""])
    with zipfile.ZipFile(path, "w") as wheel:
        for name, (content, mode) in {**files, record_name: (record.getvalue().encode(), 0o100644)}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


def build_wheel(wheel_directory: str, config_settings: Settings | None = None,
                metadata_directory: str | None = None) -> str:
    stem = f"launchbounds-{version()}"
    # ctypes ties the package to a machine, but to no version of Python.
    tag = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    files = {}
    with work_folder() as temporary:
        work = Path(temporary)
        tree = configure_copy(work, config_settings)
        # The man pages name this folder, and only pip will know where the environment is.
        run(tree, "make", "-s", f"-j{os.cpu_count() or 1}", "docdir=PREFIX/share/doc/launchbounds")
        run(tree, "make", "-s", "install-strip", f"pythondir={work}/python")
        # pip copies what is in "scripts" to the environment's bin, so no Python starts before a program.
        folders = {"python/launchbounds": "launchbounds", "prefix/bin": f"{stem}.data/scripts",
                   "prefix/share": f"{stem}.data/data/share"}
        for folder, packed in folders.items():
            # A wheel holds no links, so the package gets copies of the library and of the program.
            for file in sorted((work / folder).rglob("*")):
                if not file.is_dir() and file.suffix != ".pyc":
                    files[f"{packed}/{file.relative_to(work / folder)}"] = file.read_bytes(), file.stat().st_mode
    about = f"Wheel-Version: 1.0\nGenerator: launchbounds\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files[f"{stem}.dist-info/METADATA"] = metadata(), 0o100644
    files[f"{stem}.dist-info/WHEEL"] = about.encode(), 0o100644
    name = f"{stem}-{tag}.whl"
    write_wheel(Path(wheel_directory, name), files, f"{stem}.dist-info/RECORD")
    return name


def build_sdist(sdist_directory: str, config_settings: Settings | None = None) -> str:
    """The tarball of make dist, with the PKG-INFO that Python's tools look for."""
    stem = f"launchbounds-{version()}"
    with work_folder() as temporary:
        tree = configure_copy(Path(temporary), config_settings)
        run(tree, "make", "-s", "distdir")
        (tree / stem / "PKG-INFO").write_bytes(metadata())
        return Path(shutil.make_archive(os.path.join(sdist_directory, stem), "gztar", tree, stem)).name
