# shellcheck shell=bash
# Completion for the programs of launchbounds.

_launchbounds() {
    local program=${1##*/} current=$2 previous=$3 words
    local editing='--strip --rules --from-ir --kernel --if-unset --sycl-order --force --output
        --check --list --resources --audit --baseline --json --verbose --quiet
        -Werror -Wall -Wspills -Wregister-limit -Wunbounded -Wunused-rule'
    local tuning='--kernel --arch --threads --dynamic-smem --rules --goal --all --write-rules --json --jobs'
    COMPREPLY=()

    case $previous in
    --strip)
        words='all max_threads required_threads hint_threads min_blocks max_registers
            max_cluster_blocks required_cluster_blocks waves_per_eu'
        ;;
    --goal)
        words='spills occupancy'
        ;;
    --arch | --target)
        words='sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 sm_90a sm_100 sm_100a sm_103 sm_110 sm_120 sm_121'
        [[ $program != amdgpu-tune ]] || words='gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201'
        ;;
    *)
        # Bash falls back on file names.
        [[ $current = -* ]] || return 0
        case $program in
        ptx-fix)
            words="$editing --launch-bounds --maxntid --reqntid --minnctapersm --maxnreg
                --maxclusterrank --reqnctapercluster --arch --clamp --target"
            ;;
        amdgpu-note-patch)
            words="$editing --reqd-workgroup-size --reqd --max-flat-workgroup-size
                --workgroup-size-hint --waves-per-eu --occupancy"
            ;;
        kernel-launches)
            words='--kernel --output --bounds --json'
            ;;
        ptx-tune)
            words="$tuning --ptxas --ptxas-option"
            ;;
        amdgpu-tune)
            words="$tuning --clang"
            ;;
        hip-wrap)
            words='--make-toolkit --compiler --rules --log'
            ;;
        *)
            words='--make-toolkit --cuda --rules --log'
            ;;
        esac
        words+=' --help --version'
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _launchbounds ptx-fix amdgpu-note-patch kernel-launches ptx-tune amdgpu-tune ptxas-wrap hip-wrap
