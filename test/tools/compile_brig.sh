#!/bin/bash
# `tercel compile` finalizes BRIG.
# Usage: compile_brig.sh TERCEL FILL, where FILL is as for compile.sh.
tercel=$(realpath "$1") fill=$(realpath "$2")
# shellcheck source=/dev/null
source "${0%/*}/checks.sh"

cat >fill.hsail <<'END'
module &m:1:0:$full:$large:$default;
prog kernel &fill(kernarg_u64 %out) {
  ld_kernarg_u64 $d0, [%out];
  workitemabsid_u64 $d1, 0;
  mad_u64 $d0, $d1, 4, $d0;
  cvt_u32_u64 $s0, $d1;
  mul_u32 $s0, $s0, 7;
  st_global_u32 $s0, [$d0];
  ret;
};
END
expect 0 '' HSAILasm fill.hsail -o fill.brig
expect 0 '' "$tercel" compile fill.brig --arch gfx1030 -o brig.co
expect 0 '0 7 14 21' "$tercel" run "$fill" brig.co '&fill'

head -c 200 fill.brig >short.brig
expect 1 'error: *' "$tercel" compile short.brig -o brig.co
expect 0 '0 7 14 21' "$tercel" run "$fill" brig.co '&fill'
