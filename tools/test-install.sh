#!/usr/bin/env bash
# Clones the last commit, installs it and packages it, and deletes the clone. Then an ordinary user
# tries the installation, which has been moved, and the package's contents.
set -euo pipefail
here=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

git clone --quiet "file://$here" "$work/clone"
cd "$work/clone"
./dev package >"$work/log" || { cat "$work/log" && false; }
lintian --allow-root --fail-on error build/package/srdlab_*.deb
cmake --install build/package --prefix "$work/first-place" >/dev/null
mv "$work/first-place" "$work/installed"
dpkg-deb --extract build/package/srdlab_*.deb "$work/unpacked"
cp tools/try-install.sh "$work"
cd "$work"
rm -rf clone

as_a_user=()
if [ "$(id -u)" -eq 0 ]; then
    as_a_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
fi
# Most trials use one processor, so the two run side by side.
status=0
"${as_a_user[@]}" ./try-install.sh --all installed &
"${as_a_user[@]}" ./try-install.sh --all unpacked/usr || status=$?
wait $!
exit $status
