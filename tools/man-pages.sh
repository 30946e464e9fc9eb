#!/usr/bin/env bash
# Makes a man page of the --help of each program, and of each of srdlab's commands.
#
#     man-pages.sh PROGRAMS-FOLDER OUT PROGRAM...
set -euo pipefail
programs=$1 out=$2
PATH=$programs:$PATH
version=$(srdlab --version)
mkdir -p "$out"
export COLUMNS=1000 # help2man would lose the hyphen of a word that is broken there

declare -A summaries=(
    [srdlab]="test, audit and emulate the SRD transport"
    [srd-device]="an emulated SRD offload device"
    [srd-tunnel]="carry ordinary TCP and UDP over SRD"
    [srd-calls]="an example of remote calls over stateless RDMA"
    [srd-copy]="an example that copies a file over SRD"
    [srd-stream]="an example that sends messages between two emulated devices"
    [srd-ref-iut]="srdlab's adapter for the reference implementation"
    [srd-device-iut]="srdlab's adapter for the emulated device"
    [srd-verbs-iut]="srdlab's adapter for an EFA card"
    [srd-roce-iut]="srdlab's adapter for a RoCE card"
    [srd-faulty-iut]="srdlab's adapter for its faulty and unusual implementations"
    [srd-enet-iut]="srdlab's adapter for ENet"
    [srd-usrsctp-iut]="srdlab's adapter for usrsctp"
    [srd-rxd-iut]="srdlab's adapter for libfabric's rxd provider"
    [srd-srt-iut]="srdlab's adapter for SRT"
)

# NAME COMMAND SUMMARY
page() {
    help2man --no-info --no-discard-stderr --locale=C.UTF-8 --version-string="${version#* }" \
        --source="$version" \
        --include=<(printf '[NAME]\n%s \\- %s\n[SEE ALSO]\n%s\n' "$1" "$3" \
            'srdlab(1), and the manual in share/doc/srdlab.') "$2" |
        sed "s/^\.TH [^\"]*/.TH ${1^^} /" >"$out/$1.1"
}

srdlab --help | sed -n 's/^  //p' | while read -r name summary; do
    if srdlab "$name" --help >/dev/null; then
        page "srdlab-$name" "srdlab $name" "$summary"
    else
        echo "There is no man page for 'srdlab $name', which does not run here." >&2
    fi
done
for name in "${@:3}"; do
    page "$name" "$name" "${summaries[$name]}"
done
