#!/usr/bin/env bash
# Tests the last commit on another system than this one. docs/install.md describes each.
#
#     test-on.sh debian-13 | aarch64 | conda
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh
work=$PWD/build/on-${1:-}

start_afresh() {
    rm -rf "$work"
    mkdir -p "$work"
}

# Not chroot, in which the kernel lets no program make a user namespace.
in_root() {
    env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin \
        bwrap --die-with-parent --cap-add ALL --bind "$work/root" / --dev-bind /dev /dev \
        --bind /proc /proc --bind /sys /sys --chdir /srdlab "$@"
}

test_on_debian_13() {
    if [ "$(id -u)" -ne 0 ]; then
        echo "Making a root of Debian 13 needs root." >&2
        exit 2
    fi
    need mmdebstrap bubblewrap git
    start_afresh
    mmdebstrap --quiet --variant=minbase trixie "$work/root"
    git clone --quiet --no-hardlinks . "$work/root/srdlab"
    in_root ./dev demo
    in_root ./dev test
}

# srdlab starts programs of its own, so the kernel has to hand those to QEMU too. Since Linux 6.7, a
# user namespace can have that rule for itself.
with_qemu() {
    local elf='\x7fELF\x02\x01\x01' any='\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00'
    local rule=":aarch64:M::$elf$any\xb7\x00:\xff\xff\xff\xff\xff\xff\xff$any\xff\xff:/usr/bin/qemu-aarch64:"
    if [ -e /proc/sys/fs/binfmt_misc/qemu-aarch64 ]; then
        "$@"
        return
    fi
    # shellcheck disable=SC2016
    unshare --map-root-user --mount bash -ec 'mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        echo "$0" >/proc/sys/fs/binfmt_misc/register
        exec "$@"' "$rule" "$@"
}

# Debian's libraries for arm64 are only unpacked, so none of their scripts has to run.
test_on_aarch64() {
    local sysroot=$work/sysroot libraries
    need "${BUILD_PACKAGES[@]}" mmdebstrap gcc-aarch64-linux-gnu qemu-user git
    start_afresh
    mapfile -t libraries < <(printf '%s\n' "${BUILD_PACKAGES[@]}" "${PART_PACKAGES[@]}" |
        grep -e '-dev$' | grep -v wireshark)
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include="${libraries[*]}" \
        "$(os_release VERSION_CODENAME)" "$sysroot"
    # An absolute link, such as libm.so, would lead out of that folder.
    find "$sysroot" -lname '/*' -printf '%H%l\0%p\0' | xargs -0r -n 2 ln -sfn
    git clone --quiet . "$work/srdlab"
    cd "$work/srdlab"
    cmake --preset default --toolchain cmake/aarch64.cmake -D "CMAKE_SYSROOT=$sysroot" -D SRD_WERROR=ON \
        -D SRD_FAULTY=OFF -D SRD_FUZZ=OFF
    cmake --build --preset default
    export QEMU_LD_PREFIX=$sysroot
    with_qemu build/bin/srdlab run --plugin build/lib/srd-ref.so --jobs "$(nproc)"
    with_qemu build/bin/srdlab run --iut build/bin/srd-ref-iut --filter contexts
    with_qemu build/bin/srdlab run --plugin build/lib/srd-ref.so --profile service
    with_qemu build/bin/srdlab run --plugin build/lib/srd-roce-endpoint.so --profile roce --quick
}

test_on_conda() {
    need git
    start_afresh
    git clone --quiet . "$work/srdlab"
    need_from_conda "$work/environment" --file tools/environment.yml
    cd "$work/srdlab"
    micromamba run --prefix "$work/environment" ./dev demo
}

case ${1:-} in
debian-13 | aarch64 | conda) "test_on_${1//-/_}" ;;
*)
    echo "Usage: ./dev test-on debian-13 | aarch64 | conda" >&2
    exit 2
    ;;
esac
