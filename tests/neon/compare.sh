#!/usr/bin/env bash
# compare.sh NATIVE FLAGS…: builds checksums.c and the CPU's loops for arm64, and compares what that prints under QEMU
# with what the program NATIVE prints. It speaks TAP.
set -euo pipefail

compiler=aarch64-linux-gnu-gcc
if ! command -v "$compiler" >/dev/null || ! command -v qemu-aarch64 >/dev/null; then
  echo "1..0 # SKIP It needs $compiler and qemu-aarch64"
  exit 0
fi

here=$(cd "$(dirname "$0")" && pwd)
library=$here/../../libgsched
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

status=0
"$1" >"$folder/native" || status=$?
if ((status == 77)); then
  echo "1..0 # SKIP This processor does not fuse multiply and add"
  exit 0
fi

# The host's headers of GLib serve, since both processors have the same sizes and byte order.
read -ra glib <<<"$(pkg-config --cflags gio-2.0)"
for source in "$here/checksums.c" "$library"/codegen/cpu/gsched-loops*.c; do
  contraction=off
  [[ $source != *-products.c ]] || contraction=fast
  "$compiler" -c "$source" -o "$folder/${source##*/}.o" -O2 -Wall -Werror -ffp-contract="$contraction" "${glib[@]}" \
    -I"$library" -I"$library/api" -D_GNU_SOURCE -DGSCHED_COMPILATION -DGSCHED_ISA=baseline "${@:2}"
done
"$compiler" -static "$folder"/*.o -lm -o "$folder/checksums"

qemu-aarch64 "$folder/checksums" >"$folder/neon"
echo 1..1
if ((status == 0)) && diff "$folder/native" "$folder/neon" >&2; then
  echo "ok 1 NEON gives the same $(wc -l <"$folder/neon") checksums"
else
  echo "not ok 1 NEON gives other checksums"
fi
