# shellcheck shell=bash disable=SC2034
# What ./dev needs, by Debian's names.

# For the optional parts that even the demo builds.
SMALL_PART_PACKAGES=(libcsv-dev libjs-dygraphs libmnl-dev)
BUILD_PACKAGES=(gcc libc6-dev cmake ninja-build pkg-config libglib2.0-dev libisal-dev libjansson-dev
    libarchive-dev libpcap-dev python3 zlib1g-dev "${SMALL_PART_PACKAGES[@]}")
# For the parts that the demo does without.
PART_PACKAGES=(libwireshark-dev iproute2 libenet-dev libusrsctp-dev libfabric-dev
    libsrt-openssl-dev libssl-dev libibverbs-dev librdmacm-dev ibverbs-providers gnuplot-nox help2man)
# Only these processors have it.
if [[ $(uname -m) =~ ^(x86_64|i.86)$ ]]; then
    PART_PACKAGES+=(user-mode-linux)
fi
# For the example transport in conformance/adapters/runtimes.
RUNTIME_PACKAGES=(python3 rustc nodejs golang-go default-jdk-headless)
FUZZ_PACKAGES=(afl++ clang libclang-rt-dev llvm python3)
# Each release of clang-format lays code out a little differently, so one is named.
TEST_PACKAGES=("${FUZZ_PACKAGES[@]}" "${RUNTIME_PACKAGES[@]}"
    clang-format-19 clang-tidy libcriterion-dev shellcheck flake8
    mypy python3-pytest ethtool tcpdump nftables spin chromium chromium-driver python3-selenium
    tshark iputils-ping kmod iperf3
    valgrind ibverbs-utils libfabric-bin perftest openmpi-bin libopenmpi-dev
    python3-markdown-it dpkg-dev file zstd lz4 xz-utils bzip2 verilator g++ make git)
# For conformance/network/real/qemu-guest.
GUEST_PACKAGES=(qemu-system-x86 busybox-static kmod xz-utils zstd)
if [[ $(uname -m) == x86_64 ]]; then
    TEST_PACKAGES+=("${GUEST_PACKAGES[@]}")
fi

# ./dev goes on without these if it cannot install them. Before Ubuntu 24.04, clang brings its own runtime.
OPTIONAL_PACKAGES=("${SMALL_PART_PACKAGES[@]}" "${PART_PACKAGES[@]}" libclang-rt-dev)

# The other systems' names, where they differ. An empty one says that there is no such package. Fedora and Amazon Linux
# divide some packages differently, so dnf is asked for what a package provides.
declare -A UBUNTU_NAMES=([chromium]=chromium-browser [chromium-driver]=chromium-chromedriver)
declare -A RPM_NAMES=(
    [afl++]=american-fuzzy-lop-clang
    [busybox-static]=busybox
    [chromium-driver]=chromedriver
    [clang-format-19]=/usr/bin/clang-format-19
    [clang-tidy]=/usr/bin/clang-tidy
    [default-jdk-headless]=java-devel
    [flake8]=python3-flake8
    [g++]=gcc-c++
    [gnuplot-nox]=gnuplot-minimal
    [golang-go]=golang
    [ibverbs-providers]=libibverbs
    [ibverbs-utils]=libibverbs-utils
    [iproute2]=iproute-tc
    [iputils-ping]=iputils
    [libarchive-dev]='pkgconfig(libarchive)'
    [libc6-dev]=glibc-devel
    [libclang-rt-dev]=compiler-rt
    [libcriterion-dev]='pkgconfig(criterion)'
    [libcsv-dev]=libcsv-devel
    [libelf1]=elfutils-libelf
    [libenet-dev]='pkgconfig(libenet)'
    [libfabric-bin]=libfabric
    [libfabric-dev]='pkgconfig(libfabric)'
    [libglib2.0-dev]='pkgconfig(glib-2.0)'
    [libibverbs-dev]='pkgconfig(libibverbs)'
    [libisal-dev]=isa-l-devel
    [libjansson-dev]='pkgconfig(jansson)'
    [libjs-dygraphs]=''
    [libmnl-dev]='pkgconfig(libmnl)'
    [libopenmpi-dev]=openmpi-devel
    [libpcap-dev]='pkgconfig(libpcap)'
    [librdmacm-dev]='pkgconfig(librdmacm)'
    [libsrt-openssl-dev]='pkgconfig(srt)'
    [libssl-dev]='pkgconfig(openssl)'
    [libusrsctp-dev]='pkgconfig(usrsctp)'
    [libwireshark-dev]=wireshark-devel
    [mypy]=python3-mypy
    [openmpi-bin]=openmpi
    [pkg-config]=/usr/bin/pkg-config
    [python3-markdown-it]=python3-markdown-it-py
    [rustc]=rust
    [shellcheck]=ShellCheck
    [tshark]=wireshark-cli
    [user-mode-linux]=''
    [xz-utils]=xz
    [zlib1g-dev]='pkgconfig(zlib)'
)
# Its python3 is too old to build the faulty implementations.
declare -A AMAZON_NAMES=([python3]=python3.11)

# shellcheck source=tools/installer.sh
source "$(dirname "${BASH_SOURCE[0]}")/installer.sh"

# The system's own, since that is the one for which its packages are installed.
PYTHON=/usr/bin/$(names_on "$(system)" python3 | grep . || echo python3)
