#!/usr/bin/env bash
# Runs the build script as OSS-Fuzz does, and then each target from its seeds, away from the build.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
flags="-O1 -fno-omit-frame-pointer -gline-tables-only -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"
flags+=" -fsanitize=address -fsanitize-address-use-after-scope -fsanitize=fuzzer-no-link"
mkdir "$folder/out" "$folder/work"
CC=clang CXX=clang++ CFLAGS=$flags CXXFLAGS=$flags LIB_FUZZING_ENGINE=-fsanitize=fuzzer \
    SANITIZER=address OUT=$folder/out WORK=$folder/work .clusterfuzzlite/build.sh >"$folder/log" 2>&1 ||
    { tail -n 30 "$folder/log" && false; }
rm -r "$folder/work"
cd "$folder"
for seeds in out/*_seed_corpus.zip; do
    program=${seeds%_seed_corpus.zip}
    ldd "$program" | grep "libglib.*/out/lib/" >/dev/null
    python3 -m zipfile -e "$seeds" "$program.in"
    "$program" -max_total_time=5 -dict="$program.dict" "$program.in" 2>log || { tail -n 40 log && false; }
    echo "${program#out/}: $(tail -n 1 log)"
done
