# shellcheck shell=bash disable=SC2034
# What ./dev needs, by Debian's names, and how it gets it.

BUILD_PACKAGES=(gcc libc6-dev cmake ninja-build pkg-config libglib2.0-dev libisal-dev libjansson-dev
    libarchive-dev libcsv-dev libjs-dygraphs libmnl-dev libpcap-dev python3 zlib1g-dev)
# For the parts that the demo does without.
PART_PACKAGES=(libwireshark-dev iproute2 libenet-dev libusrsctp-dev libfabric-dev
    libsrt-openssl-dev libibverbs-dev librdmacm-dev ibverbs-providers gnuplot-nox help2man)
# Only these processors have it.
if [[ $(uname -m) =~ ^(x86_64|i.86)$ ]]; then
    PART_PACKAGES+=(user-mode-linux)
fi
# For the example transport in conformance/adapters/runtimes.
RUNTIME_PACKAGES=(python3 rustc nodejs golang-go default-jdk-headless)
FUZZ_PACKAGES=(afl++ clang libclang-rt-dev llvm python3)
TEST_PACKAGES=("${FUZZ_PACKAGES[@]}" "${RUNTIME_PACKAGES[@]}"
    clang-format clang-tidy libcriterion-dev shellcheck flake8
    mypy python3-pytest ethtool tcpdump nftables spin chromium chromium-driver python3-selenium
    tshark iputils-ping kmod iperf3
    valgrind ibverbs-utils libfabric-bin perftest openmpi-bin libopenmpi-dev
    python3-markdown-it dpkg-dev file zstd lz4 xz-utils bzip2 verilator g++ make)
# For conformance/network/real/qemu-guest.
GUEST_PACKAGES=(qemu-system-x86 busybox-static kmod xz-utils zstd)
if [[ $(uname -m) == x86_64 ]]; then
    TEST_PACKAGES+=("${GUEST_PACKAGES[@]}")
fi

is_debian() {
    grep -Eqs '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release
}

# A name may be one that another package provides.
missing_packages() {
    local installed package
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}, ${Provides},\n' |
        grep '^installed ')
    for package in "$@"; do
        grep -Fq -e " $package," -e " $package (" <<<"$installed" || echo "$package"
    done
}

need() {
    local missing as_root=()
    if ! is_debian; then
        echo "This is not Debian, so nothing is installed. Have the equivalents of these packages:" >&2
        echo "    $*" >&2
        return
    fi
    mapfile -t missing < <(missing_packages "$@")
    if [ ${#missing[@]} -eq 0 ]; then
        return
    fi
    echo "Installing with apt-get: ${missing[*]}"
    if [ "$(id -u)" -ne 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "That needs root, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
            exit 2
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# FOLDER PACKAGE...: makes an environment of conda-forge's packages there, unless there is one.
need_from_conda() {
    if [ -d "$1/bin" ]; then
        return
    fi
    if ! command -v micromamba >/dev/null; then
        echo "This needs micromamba, to install from conda-forge: ${*:2}" >&2
        exit 2
    fi
    micromamba create --quiet --yes --prefix "$PWD/$1" --override-channels --channel conda-forge "${@:2}"
}
