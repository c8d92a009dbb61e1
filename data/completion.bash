# shellcheck shell=bash
# Bash completion for the programs of launchbounds. It does not need the bash-completion package.
# tests/cli/test_completion.py compares these lists with the programs and the tables of GPUs.

# _launchbounds_options PROGRAM
_launchbounds_options() {
    local editing='--strip --rules --from-ir --kernel --if-unset --sycl-order --force --output
        --check --list --resources --audit --baseline --json --verbose --quiet -Wall -Werror'
    local tuning='--kernel --arch --threads --dynamic-smem --rules --goal --all --write-rules --json --jobs'
    local wrapping='--make-toolkit --rules --log'

    case $1 in
    ptx-fix)
        echo "$editing --launch-bounds --maxntid --reqntid --minnctapersm --maxnreg
            --maxclusterrank --reqnctapercluster --arch --clamp --target"
        ;;
    amdgpu-note-patch)
        echo "$editing --reqd-workgroup-size --reqd --max-flat-workgroup-size
            --workgroup-size-hint --waves-per-eu --arch --clamp"
        ;;
    kernel-launches) echo --kernel --output --bounds --json ;;
    ptx-tune) echo "$tuning --ptxas --ptxas-option" ;;
    amdgpu-tune) echo "$tuning --clang" ;;
    ptxas-wrap) echo "$wrapping --cuda" ;;
    hip-wrap) echo "$wrapping --compiler" ;;
    esac
    echo --help --version
}

# _launchbounds_architectures PROGRAM
_launchbounds_architectures() {
    if [[ $1 = amdgpu-* ]]; then
        echo gfx{600..602} gfx{700..705} gfx80{1,2,3,5} gfx810 gfx90{0,2,4,6,8,9,a,c} gfx{940..942} gfx950 \
            gfx{1010..1013} gfx{1030..1036} gfx{1100..1103} gfx{1150..1154} gfx{1170..1172} \
            gfx12{00,01,50,51} gfx1310 gfx{9,9-4,10-1,10-3,11,11-7,12,12-5,13}-generic
    else
        echo sm_{50,52,53,60,61,62,70,72,75,80,86,87,88,89,90,90a} sm_{100,101,103,107,110,120,121}{,a,f}
    fi
}

# _launchbounds_keys PROGRAM: the keys that it can strip.
_launchbounds_keys() {
    echo all max_threads required_threads
    if [[ $1 = amdgpu-* ]]; then
        echo hint_threads waves_per_eu
    else
        echo min_blocks max_registers max_cluster_blocks required_cluster_blocks
    fi
}

_launchbounds_warnings() {
    echo arch-mismatch callees cluster-size cluster-target duplicate empty-rule extern-callee hash-mismatch \
        ir-mismatch kept-tighter launch-bounds loosen max-registers min-blocks misplaced-directive \
        no-kernels no-note old-directive partial-group read-only redundant-max register-file \
        register-limit setmaxnreg short-size skipped-member spills stray-bytes unbounded unknown-arch \
        unknown-directive unknown-value unreachable unreadable-name unused-rule waves-per-eu zero-bound
}

# _launchbounds_offer TYPED PREFIX WORDS: adds each of WORDS that, after PREFIX, continues TYPED.
_launchbounds_offer() {
    local word

    # No file name fits where one of these words is expected.
    compopt +o default
    for word in $3; do
        if [[ $2$word = "$1"* ]]; then
            COMPREPLY+=("$2$word")
        fi
    done
}

# _launchbounds_warning TYPED PREFIX: completes a value of -W. PREFIX is -W if TYPED includes that.
_launchbounds_warning() {
    _launchbounds_offer "$1" "$2" "all error $(_launchbounds_warnings)"
    # The negative forms would double the list, so they wait until one is begun.
    if [[ $1 = "$2"n* ]]; then
        _launchbounds_offer "$1" "$2no-" "error $(_launchbounds_warnings)"
    fi
}

_launchbounds() {
    local program=${1##*/} typed=$2 option=$3
    COMPREPLY=()

    # Bash splits --goal=sp into three words.
    if [[ $option = = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    # These two take a name only after an equals sign.
    if [[ $option = -Werror || $option = -Wno-error ]] && [[ ${COMP_LINE:0:COMP_POINT} = *="$typed" ]]; then
        _launchbounds_offer "$typed" "" "$(_launchbounds_warnings)"
        return
    fi

    case $option in
    --goal)
        _launchbounds_offer "$typed" "" 'spills occupancy'
        ;;
    --arch | --target)
        _launchbounds_offer "$typed" "" "$(_launchbounds_architectures "$program")"
        ;;
    --strip)
        # The keys up to the last comma are kept.
        _launchbounds_offer "$typed" "${typed%"${typed##*,}"}" "$(_launchbounds_keys "$program")"
        ;;
    -W)
        _launchbounds_warning "$typed" ""
        ;;
    --make-toolkit | --cuda)
        compopt +o default -o dirnames
        ;;
    --clang | --compiler | --ptxas)
        compopt +o default -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$typed")
        ;;
    -k | --kernel | -j | --jobs | --threads | --dynamic-smem | --ptxas-option | --launch-bounds | --maxntid | \
        --reqntid | --minnctapersm | --maxnreg | --maxclusterrank | --reqnctapercluster | --reqd | \
        --reqd-workgroup-size | --max-flat-workgroup-size | --workgroup-size-hint | --waves-per-eu)
        # Only the user knows these values, and they are not files.
        compopt +o default
        ;;
    *)
        # Where nothing is offered, bash completes a file name.
        case $program:$typed in
        ptx-fix:-W* | amdgpu-note-patch:-W*) _launchbounds_warning "$typed" -W ;;
        *:-*) _launchbounds_offer "$typed" "" "$(_launchbounds_options "$program")" ;;
        esac
        ;;
    esac
}

complete -o default -F _launchbounds ptx-fix amdgpu-note-patch kernel-launches ptx-tune amdgpu-tune ptxas-wrap hip-wrap
