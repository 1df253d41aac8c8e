#!/bin/bash
# `tercel cache`, programs whose cache is in a bad way, and the notice of a long compile.
# Usage: cache.sh TERCEL FILL, as for compile.sh.
tercel=$(realpath "$1") fill=$(realpath "$2")
# shellcheck source=/dev/null
source "${0%/*}/checks.sh"
unset XDG_CACHE_HOME TERCEL_CACHE_DIR TERCEL_LOG
export HOME=$PWD/home

echo 'kernel void fill(global int* out) { out[get_global_id(0)] = 3 * get_global_id(0); }' >fill.cl
run=("$tercel" run --device cpu "$fill" fill.co)
expect 0 "Folder   $HOME/.cache/tercel?Entries  0?Size     0.0 MiB of 1024 MiB" "$tercel" cache
expect 0 '' "$tercel" compile fill.cl
expect 0 '0 3 6 9' "${run[@]}"
expect 0 '*Entries  [1-9]*' "$tercel" cache

# Each entry is damaged, and then mended.
find home -name '*.tercel' -exec truncate --size=-1 {} +
expect 0 '0 3 6 9' "${run[@]}"
expect 0 '' test -z "$(LD_DEBUG=files "${run[@]}" 2>&1 | grep libLLVM)"

touch home/.cache/tercel/mine
expect 0 "Removed [1-9]* entries (* MiB) from $HOME/.cache/tercel" "$tercel" cache clear
expect 0 'Removed 0 entries*' "$tercel" cache --clear
expect 0 home/.cache/tercel/mine find home -type f
expect 2 '*bogus*' "$tercel" cache bogus

# No home, one that cannot be written, and a limit on the size of files
expect 0 '0 3 6 9' env -u HOME "${run[@]}"
expect 1 '*set HOME or TERCEL_CACHE_DIR' env -u HOME "$tercel" cache
expect 0 '0 3 6 9' env HOME=/dev/null "${run[@]}"
expect 1 '*/dev/null/.cache/tercel: Not a directory' env HOME=/dev/null "$tercel" cache
expect 0 '0 3 6 9' prlimit --fsize=0 "${run[@]}"

chmod o+w home/.cache/tercel
expect 0 'tercel: the cache is off: other users can write to *TERCEL_CACHE_DIR?0 3 6 9' "${run[@]}"
expect 1 '*Entries  0*other users can write*' "$tercel" cache
chmod o-w home/.cache/tercel

# This compile waits for its header, which comes once the notice is there.
mkfifo late.h
echo '#include "late.h"' | cat - fill.cl >late.cl
timeout 100 sh -c 'until grep -qs compiling screen; do sleep 0.1; done' && touch noticed &
{ tail --pid=$! --follow /dev/null && : >late.h; } &
expect 0 '' sh -c "${tercel@Q} compile late.cl 2>screen"
expect 0 'tercel: compiling: late.cl (2 s so far)' cat screen
expect 0 '' test -e noticed
