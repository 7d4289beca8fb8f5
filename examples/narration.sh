# shellcheck shell=bash
# How the demos show their steps.

bold='' plain=''
[ ! -t 1 ] || bold=$'\e[1m' plain=$'\e[0m'

say() {
    printf '\n%s# %s%s\n' "$bold" "$*" "$plain"
}

fail() {
    tests/sandbox/dump >&2
    echo "demo: $*" >&2
    exit 1
}

show() {
    printf '$ %s\n' "$1"
    bash -c "$1" || fail "that command failed"
}

# refused RULE COMMAND
refused() {
    local said
    printf '$ %s\n' "$2"
    if said=$(bash -c "$2" 2>&1); then
        fail "that should have been refused, but: $said"
    fi
    printf '%s\n' "$said"
    [[ $said == *"[$1]"* ]] || fail "that should have been refused by the rule $1"
}
