# shellcheck shell=bash
# Reads a folder of real PD and TiKV programs, for ./dev and tests/sandbox/run.

need_program() {
    [[ -f $1 && -x $1 ]] || die "$1 is missing, or is not a program. docs/real-servers.md says how to get it."
}

# release_of PROGRAM: such as v8.5.1. TiKV leaves the v out.
release_of() {
    local said
    need_program "$1"
    said=$("$1" -V 2>&1) || die "$1 does not run on this machine: $said"
    [[ $said =~ Release\ Version:\ +v?([0-9][^[:space:]]*) ]] || die "$1 -V names no release: $said"
    echo "v${BASH_REMATCH[1]}"
}

# release_in FOLDER
release_in() {
    local pd tikv
    pd=$(release_of "$1/pd-server") && tikv=$(release_of "$1/tikv-server") || exit
    [ "$pd" = "$tikv" ] || die "$1 has PD $pd but TiKV $tikv. Keep each release in a folder of its own."
    echo "$pd"
}

# list_releases FOLDER: a line "RELEASE FOLDER" for the folder itself, and then for each subfolder named for a release.
list_releases() {
    local top main folder release
    [ -d "$1" ] || die "$1 is not a folder. docs/real-servers.md says what it must hold."
    top=$(realpath "$1")
    main=$(release_in "$top") || exit
    need_program "$top/pd-recover"
    echo "$main $top"
    for folder in "$top"/v[0-9]*; do
        [ -d "$folder" ] || continue
        release=$(release_in "$folder") || exit
        [ "$release" = "${folder##*/}" ] || die "$folder holds $release. Give it that name."
        [ "$release" = "$main" ] || echo "$release $folder"
    done
}
