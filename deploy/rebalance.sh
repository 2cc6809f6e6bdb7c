#!/bin/sh
# The image's `rebalance` command. It starts the real one on the best compiled loops that this processor can run.
set -eu
[ -w "${TMPDIR:=/tmp}" ] || export TMPDIR=/dev/shm

for cpu in $(ld.so --help | grep -oP 'x86-64-v\d(?= \(supported)') generic; do
  if [ -d "/opt/compiled/$cpu" ]; then
    # numba takes a cache only if it was made for the very processor that is named, and lies in a writable folder.
    export NUMBA_CPU_NAME="$cpu" NUMBA_CPU_FEATURES= NUMBA_CACHE_DIR="$TMPDIR/compiled-$cpu"
    [ -d "$NUMBA_CACHE_DIR" ] || cp -R "/opt/compiled/$cpu" "$NUMBA_CACHE_DIR"
    break
  fi
done
exec /opt/rebalance/bin/rebalance "$@"
