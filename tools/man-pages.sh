#!/usr/bin/env bash
# Makes a man page of each command's --help.
#
#     man-pages.sh PROGRAMS-FOLDER OUT
set -euo pipefail
programs=$1 out=$2
PATH=$programs:$PATH
version=$(srdlab --version)
mkdir -p "$out"

# NAME COMMAND SUMMARY
page() {
    help2man --no-info --locale=C.UTF-8 --version-string="${version#* }" --source="$version" \
        --include=<(printf '[NAME]\n%s \\- %s\n[SEE ALSO]\n%s\n' "$1" "$3" \
            'srdlab(1), and the manual in share/doc/srdlab.') "$2" |
        sed "s/^\.TH [^\"]*/.TH ${1^^} /" >"$out/$1.1"
}

srdlab --help | sed -n 's/^  //p' | while read -r name summary; do
    page "srdlab-$name" "srdlab $name" "$summary"
done
page srd-device srd-device "an emulated SRD offload device"
page srd-tunnel srd-tunnel "carry ordinary TCP and UDP over SRD"
page srdlab srdlab "test, audit and emulate the SRD transport"
