# shellcheck shell=bash
# Sourced by the other scripts: finds the tree, and builds it under build/.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2)
tools=${LAUNCHBOUNDS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/launchbounds}

# Debian keeps LLVM's plain names in a directory of their own; scripts/setup may have added CUDA.
[ ! -d "$tools/sccache/bin" ] || PATH=$tools/sccache/bin:$PATH
[ ! -d "$tools/nsight/bin" ] || PATH=$tools/nsight/bin:$PATH
for directory in /usr/local/cuda/bin "$tools/cuda/bin" "$tools/cuobjdump/bin" "$tools/cuxxfilt/bin" "$tools/nvdisasm/bin" \
    "$tools/llvm-23/bin" "$tools/actionlint/bin" "$tools"/nsight/nsight-compute-*/host/target-linux-*; do
    [ ! -d "$directory" ] || PATH=$PATH:$directory
done

export CCCL_INCLUDE=${CCCL_INCLUDE:-$tools/cccl/include/cccl}

# The commits whose promises every later one keeps, oldest first.
releases=(f73199c 5ff64aa)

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

# configure_in NAME [CONFIGURE_ARGUMENT...]: configures build/NAME, unless it has those arguments already.
configure_in() {
    local directory=$root/build/$1
    shift
    mkdir -p "$directory" "$root/build-aux/m4"
    say "building in ${directory#"$root"/}"
    # make would rerun automake by itself, but not let it add a helper script that has become necessary.
    [ "$root/configure" -nt "$root/configure.ac" ] ||
        quietly "$directory/autoreconf.out" autoreconf --install "$root"
    if [ ! -f "$directory/Makefile" ] || [ "$(cat "$directory/arguments" 2>/dev/null)" != "$*" ]; then
        [ ! -f "$directory/Makefile" ] || quietly "$directory/clean.out" make -C "$directory" clean
        (cd "$directory" && quietly configure.out ../../configure "$@")
        echo "$*" >"$directory/arguments"
    fi
}

# make_in NAME [MAKE_ARGUMENT...]
make_in() {
    quietly "$root/build/$1/make.out" make -C "$root/build/$1" -j"$jobs" "${@:2}"
}

# build NAME [CONFIGURE_ARGUMENT...]: configures and builds in build/NAME.
build() {
    configure_in "$@"
    make_in "$1"
}

has_history() {
    local commit
    for commit in "${releases[@]}"; do
        git -C "$root" cat-file -e "$commit^{commit}" 2>/dev/null || return 1
    done
}

# build_release COMMIT: unpacks it into build/released/COMMIT, and builds it there.
# Nothing uses its static library, for which it would compile each source again.
build_release() {
    local directory=$root/build/released/$1
    [ ! -e "$directory/complete" ] || return 0
    say "building release $1"
    rm -rf "$directory"
    mkdir -p "$directory/build-aux/m4"
    git -C "$root" archive "$1" | tar -x -C "$directory"
    (cd "$directory" && quietly autoreconf.out autoreconf --install &&
        quietly configure.out ./configure --disable-static &&
        quietly make.out make -j"$jobs" && touch complete)
}

# run_tests NAME TARGET [MAKE_ARGUMENT...]: runs them in build/NAME, adds up the cases, and names the slow files.
# TARGET is check, or check-TESTS to build no more than the unit tests.
run_tests() {
    local directory=$root/build/$1 status=0
    shift
    find "$directory/tests" \( -name '*.log' -o -name '*.trs' \) -delete 2>/dev/null || true
    make -s -C "$directory" -j"$jobs" "$@" || status=$?
    # Automake's VERBOSE would bury a failure under the logs of the tests that skipped.
    find "$directory/tests" -name '*.trs' -exec grep -lE '^:test-result: (FAIL|ERROR)' {} + |
        while read -r result; do grep -v ' \.\.\. ok$' "${result%.trs}.log"; done || true
    (cd "$directory" && find tests -name '*.log' -exec awk '
        /^Ran [0-9]+ tests? in / && $5 + 0 >= 30 { printf "%s took %d s\n", FILENAME, $5 }
        $1 == "cases:" { p += $2; f += $3; s += $4 }
        END { printf "%d passed, %d failed, %d skipped\n", p, f, s }' {} +)
    return $status
}

# The directory that holds the CUDA toolkit's include and lib. nvcc is asked, since the one on PATH
# may be a script that starts the real one.
cuda_target() {
    local top directory
    top=$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=\(.*\)/\1\/../p')
    for directory in "$top" "$top"/targets/*-linux; do
        if [ -n "$top" ] && [ -f "$directory/include/cuda.h" ]; then
            (cd "$directory" && pwd)
            return
        fi
    done
    say "cannot find cuda.h in the toolkit of '$(command -v nvcc || echo nvcc)'"
    return 1
}
