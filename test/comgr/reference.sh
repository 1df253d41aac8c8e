#!/bin/bash
# Runs one program on AMD's comgr and on Tercel's, over the same code objects, and compares all that it prints.
# Usage: reference.sh TERCEL DESCRIBE CLANG
tercel=$(realpath "$1") describe=$(realpath "$2") clang=$3
sources=$(realpath "${0%/*}")
# shellcheck source=/dev/null
source "$sources/../tools/checks.sh"

# Only hipcc's own clang still writes versions 2 and 3.
old_clang=$(hipconfig --hipclangpath)/clang-15
opencl=(--target=amdgcn-amd-amdhsa -nogpulib -O1 -w -cl-kernel-arg-info -Wno-unused-command-line-argument)
hip=(-x hip --cuda-device-only -nogpuinc -nogpulib -O1 -c "$sources/../compiler/sample.hip")
for version in 2 3 4 5; do
  for target in gfx803 gfx900:xnack- gfx906:sramecc-:xnack+ gfx90a:sramecc+:xnack- gfx1030; do
    [[ $version != 2 || $target != gfx@(90a|1030)* ]] || continue
    name=v$version-$target
    flags=("${opencl[@]}" -mcpu="$target" -mcode-object-version="$version")
    expect 0 '' "$old_clang" "${flags[@]}" -c "$sources/sample.cl" -o "$name.o"
    expect 0 '' "${clang%/*}/ld.lld" -shared "$name.o" -o "$name.co"
  done
done
expect 0 '' "$clang" "${hip[@]}" --no-gpu-bundle-output --offload-arch=gfx90a -mcode-object-version=5 -g -o hip.co
expect 0 '' "$clang" "${hip[@]}" --offload-arch=gfx906,gfx90a:xnack-,gfx90a:xnack+,gfx1030 -o hip.bundle
expect 0 '' "$clang" "${opencl[@]}" -mcpu=gfx1030 -mcode-object-version=4 -c -x cl - -o second.o <<<'kernel void second() {}'
expect 0 '' "${clang%/*}/ld.lld" -shared --strip-all v4-gfx1030.o second.o -o joined.co
expect 0 '' "$tercel" compile "$sources/sample.cl" --arch gfx906 -o ours.co

"$describe" 2>/dev/null | sort >amds.isas
"$tercel" run "$describe" 2>/dev/null | sort >our.isas
expect 0 '' comm -23 amds.isas our.isas

mapfile -t targets < <(sed 's/.*--//' amds.isas)
subjects=("${targets[@]}" gfx90a:sramecc+:xnack- gfx906:xnack+ gfx803:xnack+ gfx90a:xnack gfx1 ./*.o ./*.co ./*.bundle)
to_file() { "${@:2}" >"$1"; }
expect 0 'comgr 2.4*' to_file amds "$describe" "${subjects[@]}"
expect 0 'comgr 2.8' to_file ours env TERCEL_LOG=off "$tercel" run "$describe" "${subjects[@]}"
expect 0 '' diff amds ours
expect 0 '*= gfx1030*/.name = blend*symbol blend.kd*ISA amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-*' cat ours
echo "${#targets[@]} ISAs and $(grep -c '^== \./' ours) files: $(wc -l <ours) lines"
