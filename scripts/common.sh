# shellcheck shell=bash
# Sourced by the other scripts: finds the tree, and builds it under build/.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2)
tools=${LAUNCHBOUNDS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/launchbounds}

# Debian keeps LLVM's plain names in a directory of their own; scripts/setup may have added CUDA.
for directory in /usr/local/cuda/bin "$tools/cuda/bin" "$tools/cuobjdump/bin"; do
    [ ! -d "$directory" ] || PATH=$PATH:$directory
done

say() {
    printf '==> %s\n' "$*" >&2
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
    local log=$1
    shift
    "$@" >"$log" 2>&1 || {
        tail -n 60 "$log" >&2
        return 1
    }
}

# build NAME [CONFIGURE_ARGUMENT...]: configures and builds in build/NAME.
build() {
    local directory=$root/build/$1
    shift
    mkdir -p "$directory" "$root/build-aux/m4"
    say "building in ${directory#"$root"/}"
    [ -x "$root/configure" ] || quietly "$directory/autoreconf.out" autoreconf --install "$root"
    if [ ! -f "$directory/Makefile" ] || [ "$(cat "$directory/arguments" 2>/dev/null)" != "$*" ]; then
        [ ! -f "$directory/Makefile" ] || quietly "$directory/clean.out" make -C "$directory" clean
        (cd "$directory" && quietly configure.out ../../configure "$@")
        echo "$*" >"$directory/arguments"
    fi
    quietly "$directory/make.out" make -C "$directory" -j"$jobs"
}
