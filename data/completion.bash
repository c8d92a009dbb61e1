# shellcheck shell=bash
# Bash completion for the programs of launchbounds. It does not need the bash-completion package.
# Commands, options and the kinds of their values come from --help, so they cannot go stale.
# tests/cli/test_completion.py compares the lists below with the library and the tables of GPUs.

# _launchbounds_architectures PROGRAM
_launchbounds_architectures() {
    if [[ $1 != ptx* ]]; then
        echo gfx{600..602} gfx{700..705} gfx80{1,2,3,5} gfx810 gfx90{0,2,4,6,8,9,a,c} gfx{940..942} gfx950 \
            gfx{1010..1013} gfx{1030..1036} gfx{1100..1103} gfx{1150..1154} gfx{1170..1172} \
            gfx12{00,01,50,51} gfx1310 gfx{9,9-4,10-1,10-3,11,11-7,12,12-5,13}-generic
    fi
    if [[ $1 != amdgpu-* ]]; then
        echo sm_{50,52,53,60,61,62,70,72,75,80,86,87,88,89,90,90a} sm_{100,101,103,107,110,120,121}{,a,f}
    fi
}

# _launchbounds_keys PROGRAM: the keys that it can strip.
_launchbounds_keys() {
    echo all max_threads required_threads
    if [[ $1 != ptx* ]]; then
        echo hint_threads waves_per_eu
    fi
    if [[ $1 != amdgpu-* ]]; then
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

# _launchbounds_value TYPED PROGRAM NAME: completes the value that --help calls NAME.
_launchbounds_value() {
    case $3 in
    FILE) ;;
    DIR) compopt +o default -o dirnames ;;
    PROGRAM)
        compopt +o default -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$1")
        ;;
    sm_NN) _launchbounds_offer "$1" "" "$(_launchbounds_architectures ptx)" ;;
    ARCH | gfx*) _launchbounds_offer "$1" "" "$(_launchbounds_architectures "$2")" ;;
    # The keys up to the last comma are kept.
    KEY*) _launchbounds_offer "$1" "${1%"${1##*,}"}" "$(_launchbounds_keys "$2")" ;;
    *\|*) _launchbounds_offer "$1" "" "${3//|/ }" ;;
    # Only the user knows the other values, and they are not files.
    *) compopt +o default ;;
    esac
}

_launchbounds() {
    local program=${1##*/} typed=$2 option=$3 ask=("${1/#\~\//$HOME/}") line words='' has_warnings=''
    local command_line='^  ([a-z]+)  ' option_line='^  ((-[a-zA-Z]), |    )(--[a-z-]+)( ([^ ]+))?'
    COMPREPLY=()

    # What follows -- is a file, or another program's command line.
    if [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " = *" -- "* ]]; then
        return
    fi
    # Bash splits --goal=sp into three words.
    if [[ $option = = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [[ $program = launchbounds ]]; then
        if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} = help ]]; then
            while IFS= read -r line; do
                [[ $line =~ $command_line ]] && words+=" ${BASH_REMATCH[1]}"
            done < <(command "${ask[@]}" --help 2>/dev/null)
            ((COMP_CWORD == 1)) && words+=' help --help --version'
            _launchbounds_offer "$typed" "" "$words"
            return
        fi
        ask+=(help "${COMP_WORDS[1]}")
    else
        ask+=(--help)
    fi

    while IFS= read -r line; do
        [[ $line = '  -WNAME'* ]] && has_warnings=yes
        [[ $line =~ $option_line ]] || continue
        words+=" ${BASH_REMATCH[3]}"
        if [[ ${BASH_REMATCH[5]} && ($option = "${BASH_REMATCH[3]}" || $option = "${BASH_REMATCH[2]}") ]]; then
            _launchbounds_value "$typed" "$program" "${BASH_REMATCH[5]}"
            return
        fi
    done < <(command "${ask[@]}" 2>/dev/null)

    # Where nothing is offered, bash completes a file name.
    if [[ $option = -Werror || $option = -Wno-error ]] && [[ ${COMP_LINE:0:COMP_POINT} = *="$typed" ]]; then
        # These two take a name only after an equals sign.
        _launchbounds_offer "$typed" "" "$(_launchbounds_warnings)"
    elif [[ $has_warnings && $option = -W ]]; then
        _launchbounds_warning "$typed" ""
    elif [[ $has_warnings && $typed = -W* ]]; then
        _launchbounds_warning "$typed" -W
    elif [[ $typed = -* ]]; then
        _launchbounds_offer "$typed" "" "$words${has_warnings:+ -Wall -Werror}"
    fi
}

complete -o default -F _launchbounds launchbounds ptx-fix amdgpu-note-patch kernel-launches ptx-tune amdgpu-tune \
    ptxas-wrap hip-wrap
