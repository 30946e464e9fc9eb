#!/usr/bin/env bash
# Uses a complete installation as a newcomer would, with nothing of the checkout.
#
#     try-install.sh [--all] PREFIX [TRIAL...]
#
# A trial is a function try_NAME, which runs in an empty folder. Each program in bin/ and each of
# srdlab's commands must have one. The functions slow_NAME take minutes, and run only with --all.
# shellcheck disable=SC2317 # The trials are called by their names.
set -Eeuo pipefail
kinds='try'
if [ "${1:-}" = --all ]; then
    kinds='try|slow'
    shift
fi
prefix=$(realpath "${1:?usage: try-install.sh [--all] PREFIX [TRIAL...]}")
libraries=$(dirname "$(find "$prefix"/lib* -name libsrd.a)")
share=$prefix/share/srdlab
examples=$share/examples captures=$share/captures
endpoint=$prefix/lib/srdlab/srd-roce-endpoint.so
work=$(mktemp -d)
export PATH=$prefix/bin:/usr/bin:/bin:/usr/sbin:/sbin HOME=$work/home
export PKG_CONFIG_PATH=$libraries/pkgconfig
unset XDG_CACHE_HOME SRDLAB_KERNEL
mkdir "$HOME"
trap 'rm -rf "$work"' EXIT
trap '[ $BASH_SUBSHELL = 0 ] || echo "$0: FAILED in ${FUNCNAME[*]}: $BASH_COMMAND" >&2' ERR

# STATUSES PATTERN COMMAND...: the command has one of those exit statuses, and prints such a line.
exits_with() {
    local output status=0
    output=$("${@:3}" 2>&1) || status=$?
    if [[ $1 != *$status* ]] || ! grep -Eq -e "$2" <<<"$output"; then
        printf '%s\n' "$output" "'${*:3}' exited with $status; expected $1 and '$2'" >&2
        false
    fi
}

prints() {
    exits_with 0 "$@"
}

passes() {
    prints ': [1-9][0-9]* pass, 0 fail, [0-9]+ warn, [0-9]+ unsupported, 0 error' "$@"
}

# COMMAND...: waits for up to 20 s.
eventually() {
    for _ in {1..400}; do
        "$@" &>/dev/null && return
        sleep 0.05
    done
    "$@"
}

# LOG COMMAND...: runs it until the trial ends.
background() {
    timeout 120 "${@:2}" &>"$1" &
}

# The guests run x86-64 programs.
has_guests() {
    [ "$(uname -m)" = x86_64 ] || { echo "NOT RUN: ${FUNCNAME[1]} needs x86-64" && false; }
}

# srdlab's commands

try_srdlab_run() {
    prints ' 0 fail, 0 warn, 0 unsupported, 0 error' srdlab run --out out --filter contexts \
        --filter traces/stall --filter 'replay/rdma*' --filter stateless/requester-write
    prints '<html' cat out/index.html
    passes srdlab run --plugin "$endpoint" --filter roce/plain --filter roce/traces/bursts
    passes srdlab run --iut "$examples/naive/adapter.py" --filter delivery/light-loss
    passes srdlab run --iut "$examples/template/adapter.py" --filter contexts/open
}

try_srdlab_explore() {
    passes srdlab explore --seeds 3
    passes srdlab explore --seeds 3 --plugin "$endpoint"
}

# Without a build, it can only make the seeds. slow_fuzzing does the rest.
try_srdlab_fuzz() {
    srdlab fuzz --plain "$prefix" --export seeds
    prints '^[0-9a-f]{16} ' python3 -m zipfile -l seeds/fuzz-roce-peer_seed_corpus.zip
    exits_with 2 'only in a checkout' srdlab fuzz --keep
    mkdir bare
    exits_with 2 'needs the package python3' env PATH=bare "$prefix/bin/srdlab" fuzz
    ln -s "$(command -v python3)" bare
    exits_with 2 'install these.*: afl\+\+ clang cmake ' env PATH=bare "$prefix/bin/srdlab" fuzz
}

try_srdlab_check() {
    prints '^ok +After a reset' srdlab check --iut srd-ref-iut
}

# LANGUAGE: follows the steps that srdlab prints.
starter_works() {
    srdlab init "$1" "$1" | sed -n 's/^    //p' >steps
    prints '^ok +After a reset' sh -e steps
}

# These two run under the supervisor, in the service profile.
try_srdlab_init() {
    starter_works c
    starter_works python
    prints 'stack\.go' srdlab init go go
    prints 'stack\.rs' srdlab init rust rust
}

try_srdlab_audit() {
    prints 'path' srdlab audit "$captures/dead-path.pcap" --out out
    prints 'Dygraph' cat out/index.html
    exits_with 1 'SRD-ACK-3' srdlab audit "$captures/bad-lost-rejection.pcap"
    prints '"roce_packets": *[1-9]' srdlab audit --json "$captures/roce/soft-roce-6.12.pcap.gz"
}

try_srdlab_replay() {
    passes srdlab replay "$captures/rdma.pcap"
    passes srdlab replay "$captures/roce/soft-roce-6.12.pcap.gz" --plugin "$endpoint"
}

try_srdlab_trace() {
    srdlab trace "$captures/reordering.pcap" --out my.trace 2>/dev/null
    passes srdlab run --trace my.trace --filter network/clean
}

try_srdlab_exec() {
    prints 'efa_1' srdlab exec -- ibv_devinfo
    prints 'The network took [1-9]' srdlab exec --require-traffic -- \
        sh -c "srd-stream \$SRDLAB_RACK/0 \$SRDLAB_RACK/1 100"
}

try_srdlab_bench() {
    prints '1 of 1 targets met' srdlab bench loss --repeats 1 --out out
    prints 'loss' cat out/bench.json
    measures 'fat-tree/32-to-1-100kb/no-ecn/fixed'
    measures stateless/lease
    measures sweep/1007
}

# On a busy machine a benchmark may miss its target, but it has to be measured.
measures() {
    local status=0
    srdlab bench --repeats 1 --json "$1" >results.json || status=$?
    [ $status -le 1 ]
    prints '"samples"' cat results.json
    prints '"errors": \[\]' cat results.json
}

start_cluster() {
    background log srdlab devices cluster
    eventually test -S cluster/1
}

try_srdlab_devices() {
    start_cluster
    prints 100 srd-stream cluster/0 cluster/1 100
}

try_srdlab_control() {
    start_cluster
    srdlab control cluster netem 'delay 1ms'
    prints 'tx_pkts' srdlab control cluster/0 counters
}

try_srdlab_guest() {
    has_guests || return 0
    prints '^qdisc netem' srdlab guest -- sh -c 'tc qdisc add dev lo root netem && tc qdisc'
}

try_srdlab_merge() {
    passes srdlab run --filter 'contexts/open*' --shard 1/2 --out first
    passes srdlab run --filter 'contexts/open*' --shard 2/2 --out second
    passes srdlab merge first second --out all
}

try_srdlab_diff() {
    passes srdlab run --filter reliability/lost-rejection --out old
    exits_with 1 fail srdlab run --filter reliability/lost-rejection --out new \
        --iut 'srd-faulty-iut lost-rejection'
    exits_with 1 'reliability/lost-rejection' srdlab diff old new --html matrix.html
    prints 'lost-rejection' cat matrix.html
}

try_srdlab_list() {
    prints 'roce/responder/short-first' srdlab list
}

try_srdlab_serve() {
    passes srdlab run --filter contexts/open --iut "srdlab serve '$prefix/lib/srdlab/srd-ref.so'"
}

# The other programs

try_srd_ref_iut() {
    passes srdlab run --iut srd-ref-iut --filter contexts/open
}

try_srd_faulty_iut() {
    exits_with 1 'SRD-ACK-3' srdlab run --iut 'srd-faulty-iut lost-rejection' --filter reliability
}

try_srd_device_iut() {
    passes srdlab run --iut srd-device-iut --fabric live --filter contexts/open
}

try_srd_verbs_iut() {
    passes srdlab exec --require-traffic -- srdlab run --fabric own --filter plain/largest \
        --iut srd-verbs-iut --peer 'SRDLAB_DEVICE=1 srd-verbs-iut'
}

stack_delivers() {
    printf '%s\n' 'hosts a b' 'stream count=3' 'expect drained' >short.srd
    passes srdlab run --iut "srd-$1-iut" --deviations "$examples/stacks/$1.deviations" short.srd
}

try_srd_enet_iut() { stack_delivers enet; }
try_srd_usrsctp_iut() { stack_delivers usrsctp; }
try_srd_rxd_iut() { stack_delivers rxd; }
try_srd_srt_iut() { stack_delivers srt; }

# It needs a guest, so this goes only as far as the search for a kernel. slow_soft_roce has one.
try_srd_roce_iut() {
    has_guests || return 0
    exits_with 2 "no readable kernel.*/libexec/srdlab/unpack-kernel" \
        env SRDLAB_KERNEL="$PWD" srdlab run --profile roce
}

# FUNCTION: runs it as root of a network namespace that has only loopback.
isolated() {
    unshare --map-root-user --net bash -ec "$(declare -f); ip link set lo up
        trap 'jobs -p | xargs -r kill' EXIT; $1"
}

stream_between_devices() {
    background log srd-device --address 127.0.0.1:7001 --socket first
    background log srd-device --address 127.0.0.1:7002 --socket second
    eventually test -S first -a -S second
    prints 100 srd-stream first second 100
}

try_srd_device() {
    isolated stream_between_devices
}

try_srd_stream() {
    prints 'The network took [1-9]' srdlab exec --netem 'loss 5%' -- \
        sh -c "srd-stream \$SRDLAB_RACK/1 \$SRDLAB_RACK/0 100"
}

call_a_server() {
    background log srd-calls serve 127.0.0.1:7390
    prints '^3$' srd-calls call 127.0.0.1:7390 3
}

try_srd_calls() {
    isolated call_a_server
}

copies_a_file() {
    timeout 20 "$1" receive 127.0.0.1:0 copy &>log &
    eventually grep listening log
    "$1" send "127.0.0.1:$(grep -o '[0-9]*$' log)" "$prefix/bin/srdlab" &>/dev/null
    wait $!
    cmp copy "$prefix/bin/srdlab"
}

try_srd_copy() {
    copies_a_file srd-copy
}

# The peer refuses each connection, which takes a packet each way.
has_used_the_tunnel() {
    (: </dev/tcp/192.0.2.2/9) || srd-tunnel --status | grep 'ena_srd_rx_pkts: [1-9]'
}

tunnel_to_a_peer() {
    unshare --net sh -c 'echo; exec sleep 60' >ready &
    local peer=$!
    local there=(nsenter --net --target "$peer")
    eventually test -s ready
    ip link add name eth0 up type veth peer name eth0 netns "$peer"
    ip address add 192.0.2.1/24 dev eth0
    "${there[@]}" ip -batch - <<<$'link set lo up\nlink set eth0 up\naddress add 192.0.2.2/24 dev eth0'
    background here.log srd-tunnel --interface eth0
    background there.log "${there[@]}" srd-tunnel --interface eth0
    eventually grep carrying there.log
    eventually has_used_the_tunnel
}

try_srd_tunnel() {
    prints '^ExecStart=/.*/bin/srd-tunnel ' cat "$prefix/lib/systemd/system/srd-tunnel@.service"
    isolated tunnel_to_a_peer
}

# The other files

try_pkg_config() {
    local flags
    export LD_LIBRARY_PATH=$libraries
    read -ra flags < <(pkg-config --cflags --libs srd)
    cc "$examples/copy.c" "${flags[@]}" -o shared
    prints libsrd.so.1 ldd shared
    copies_a_file ./shared
}

try_cmake() {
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
}

try_man_pages() {
    local name
    for name in srdlab $(entry_points); do
        prints "^\.TH ${name^^} " zcat -f "$prefix/share/man/man1/$name".1*
    done
}

completes() {
    COMP_WORDS=(srdlab "$@") COMP_CWORD=$#
    _srdlab srdlab
    echo "${COMPREPLY[*]}"
}

try_completion() {
    # shellcheck source=tools/completion.bash
    source "$prefix/share/bash-completion/completions/srdlab"
    prints '^explore exec$' completes ex
    prints '^--fabric --fail-fast$|^--fail-fast --fabric$' completes run --fa
    prints '^live$' completes run --fabric = l
    prints '^rnr/keeps-trying$' completes run --filter rnr/keeps-t
    prints '^--plain --plugin$' completes fuzz --pl
}

try_dissector() {
    prints 'srd\.so$' find "$libraries/wireshark"
}

# Only with --all

slow_starters() {
    starter_works go
    starter_works rust
}

slow_verilog() {
    cp -r "$examples/verilog" device
    prints . make -j2 -C device CXXFLAGS=-O0
    passes srdlab run --plugin device/build/srd_device.so --filter contexts/open
}

# srdlab unpacks Debian's kernel into the user's cache, unless one is installed.
slow_soft_roce() {
    has_guests || return 0
    passes srdlab run --filter roce/plain/sends
}

# The benchmarks netem, roce and tunnel take too long even for this.
slow_benchmarks() {
    local name
    for name in card harness/scripted loopback scale; do
        measures $name
    done
}

# FILE OLD NEW
plant() {
    local text
    grep -qF -e "$2" "$1"
    text=$(<"$1")
    echo "${text/"$2"/"$3"}" >"$1"
}

# RULE TARGET OPTION...: the finding fails on the implementation that the options name.
fails_again() {
    local finding
    for finding in campaign/"$2"/findings/"$1"*/finding.srd; do
        exits_with 1 "$1:" srdlab run "$finding" "${@:3}"
    done
}

# RULE 'TARGET...' SOURCE...: fuzzes a plugin, and then runs the findings on an ordinary build of it.
finds_in_plugin() {
    local words targets target
    read -ra targets <<<"$2"
    read -ra words < <(pkg-config --cflags --libs glib-2.0 libisal)
    words=(-shared -fPIC -w -I "$prefix/include" "${@:3}" "${words[@]}")
    exits_with 1 "NEW $1[-:]" srdlab fuzz --build "\$CC \$CFLAGS ${words[*]@Q} -o fuzzed.so" \
        --plugin fuzzed.so --time 3s --no-minimise "${targets[@]}"
    cc "${words[@]}" -o plain.so
    for target in "${targets[@]}"; do
        fails_again "$1" "$target" --plugin plain.so
    done
}

# Copies of the shipped implementations, with one mistake each, stand in for the user's.
slow_fuzzing_a_plugin() {
    local lookup='*slot = srd_psn_map_find(&context->verdicts, packet->psn);'
    cp -r "$share"/source/{ref/src,conformance/adapters/ref} .
    rm ref/main.c
    plant src/transport/receive.c "$lookup" "$lookup if (slot && slot->verdict == SRD_ACCEPTED) slot = 0;"
    finds_in_plugin SRD-RCV-3 'peer network' -I src src/*/*.c ref/*.c
    set -- campaign/peer/findings/SRD-RCV-3-*/finding.srd
    passes srdlab run "$1"
}

slow_fuzzing_a_roce_plugin() {
    cp "$share"/source/conformance/suite/roce_endpoint/* .
    plant responder.c 'qp->responder.ack_psn, POSITIVE' 'qp->responder.expected - 1, POSITIVE'
    finds_in_plugin ROCE-RSP-3 roce-peer ./*.c
}

slow_fuzzing_an_adapter() {
    local adapter='srd-faulty-iut qkey-unchecked'
    exits_with 1 'NEW SRD-RCV-5-' srdlab fuzz --iut "$adapter" --time 3s --no-minimise peer
    fails_again SRD-RCV-5 peer --iut "$adapter"
}

entry_points() {
    srdlab --help | sed -n 's/^  \([a-z-]*\) .*/srdlab-\1/p'
    find "$prefix/bin" -name 'srd*' ! -name srdlab -printf '%f\n'
}

check_that_all_have_a_trial() {
    local name
    for name in $(entry_points); do
        declare -F "try_${name//-/_}" >/dev/null || { echo "$0: $name has no trial" >&2 && exit 1; }
    done
}

# Python's bytecode does not count: an adapter that is run from its folder leaves some.
list_installed_files() {
    find "$prefix" -name __pycache__ -prune -o ! -type d -printf '%p %T@\n' | sort
}

check_that_all_have_a_trial
list_installed_files >"$work/before"
trials=("${@:2}")
[ $# -gt 1 ] || mapfile -t trials < <(compgen -A function | grep -E "^($kinds)_" | sort -s -t_ -k1,1r)
for trial in "${trials[@]}"; do
    mkdir "$work/$trial"
    (
        trap 'jobs -p | xargs -r kill; wait' EXIT
        cd "$work/$trial"
        "$trial"
    )
done
list_installed_files | diff "$work/before" -
echo "ok: ${#trials[@]} trials of $prefix, as $(id -un), in $SECONDS s"
