#!/usr/bin/env bash
# Uses an installation as a newcomer would, with nothing of the checkout.
#
#     try-install.sh PREFIX
set -Eeuo pipefail
prefix=$(realpath "$1")
libraries=$(dirname "$(find "$prefix"/lib* -name libsrd.a)")
examples=$prefix/share/srdlab/examples
export PATH=$prefix/bin:/usr/bin:/bin PKG_CONFIG_PATH=$libraries/pkgconfig LD_LIBRARY_PATH=$libraries
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "$0: FAILED: $BASH_COMMAND" >&2' ERR
cd "$work"

# PATTERN COMMAND...
prints() {
    local output
    output=$("${@:2}" 2>&1) || { echo "$output" >&2 && false; }
    grep -Eq -e "$1" <<<"$output" || { echo "$output" >&2 && false; }
}

# The same, for a command that has to exit with 1.
fails_with() {
    prints "$1" sh -c '"$@"; [ $? -eq 1 ]' sh "${@:2}"
}

copies_a_file() {
    timeout 20 "$1" receive 127.0.0.1:0 copy 2>log &
    until grep -qs listening log; do
        kill -0 $!
        sleep 0.05
    done
    "$1" send "127.0.0.1:$(grep -o '[0-9]*$' log)" "$prefix/bin/srdlab" >/dev/null 2>&1
    wait $!
    cmp copy "$prefix/bin/srdlab"
    rm copy log
}

completes() {
    COMP_WORDS=(srdlab "$@") COMP_CWORD=$#
    _srdlab srdlab
    echo "${COMPREPLY[*]}"
}

prints ' 0 fail, 0 warn, 0 unsupported, 0 error' srdlab run --out out --filter contexts --filter traces/stall \
    --filter 'replay/rdma*'
fails_with 'SRD-ACK-3' srdlab run --iut 'srd-faulty-iut lost-rejection' --filter reliability
prints '1 pass' srdlab run --iut "$examples/naive/adapter.py" --filter delivery/light-loss
prints 'stack\.py' srdlab init python mine
prints '1 pass' srdlab run --iut mine/adapter.py --filter delivery/light-loss
prints 'path' srdlab audit "$prefix/share/srdlab/captures/dead-path.pcap"
prints 'efa_1' srdlab exec -- ibv_devinfo
prints 'The network took [1-9]' srdlab exec --require-traffic -- \
    sh -c "srd-stream \$SRDLAB_RACK/0 \$SRDLAB_RACK/1 100"
fails_with 'no tunnel is running on lo' srd-tunnel --status --interface lo
prints '^ExecStart=/.*/bin/srd-tunnel ' cat "$prefix/lib/systemd/system/srd-tunnel@.service"
prints '1 of 1 targets met' srdlab bench loss --repeats 1

read -ra flags < <(pkg-config --cflags --libs srd)
cc "$examples/copy.c" "${flags[@]}" -o shared
prints libsrd.so.1 ldd shared
copies_a_file ./shared
cat >CMakeLists.txt <<'CMAKE'
cmake_minimum_required(VERSION 3.21)
project(example C)
find_package(srd 1 REQUIRED)
add_executable(static ${EXAMPLES}/copy.c)
target_link_libraries(static srd::static)
CMAKE
prints . cmake -G Ninja -B build -D "CMAKE_PREFIX_PATH=$prefix" -D "EXAMPLES=$examples"
prints . cmake --build build
copies_a_file build/static

prints '^SRDLAB-RUN|\.TH SRDLAB-RUN' zcat -f "$prefix"/share/man/man1/srdlab-run.1*
# shellcheck source=tools/completion.bash
source "$prefix/share/bash-completion/completions/srdlab"
prints '^explore exec$' completes ex
prints '^--fabric --fail-fast$|^--fail-fast --fabric$' completes run --fa
prints '^live$' completes run --fabric = l
prints '^rnr/keeps-trying$' completes run --filter rnr/keeps-t
prints 'srd\.so$' find "$libraries/wireshark"
echo "ok: $prefix, as $(id -un)"
