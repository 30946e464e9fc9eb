#!/usr/bin/env bash
# For OSS-Fuzz and ClusterFuzzLite, which set CC, CXX, CFLAGS, CXXFLAGS, LIB_FUZZING_ENGINE, OUT and
# WORK. The dissector is left out: Wireshark's libraries are too many to take along.
set -euo pipefail

env -u CFLAGS -u CXXFLAGS cmake -S . -B "$WORK/plain" -G Ninja -D SRD_DISSECTOR=OFF
cmake --build "$WORK/plain" --target srdlab srd-ref-iut
# Their engines are C++, and their runners have none of our libraries.
# shellcheck disable=SC2016
cmake -S . -B "$WORK/fuzz" -G Ninja -D SRD_DISSECTOR=OFF -D "SRD_FUZZ_ENGINE=$LIB_FUZZING_ENGINE" \
    -D "CMAKE_C_LINK_EXECUTABLE=$CXX $CXXFLAGS <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>" \
    -D 'CMAKE_BUILD_RPATH=$ORIGIN/lib' -D CMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags
cmake --build "$WORK/fuzz" --target fuzzers

mkdir -p "$OUT/lib"
targets=()
for program in "$WORK"/fuzz/bin/fuzz-*; do
    cp "$program" "$OUT"
    targets+=("${program##*/fuzz-}")
    ldd "$program" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|resolv|gcc_s)\./ {print $3}' |
        xargs cp -L -t "$OUT/lib"
done
python3 fuzz/campaign --plain "$WORK/plain" --export "$OUT" "${targets[@]}"
