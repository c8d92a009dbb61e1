#!/bin/sh
# Builds lines.cubin beside this script. Needs nvcc 13.0 on PATH.
set -eu
out=$(cd "$(dirname "$0")" && pwd)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp"
cp "$out/lines.cu" "$out/lines.h" .

nvcc -arch=compute_80 -ptx -lineinfo -DNO_CALLS lines.cu -o absolute.ptx
sed 's|"[^"]*/lines\.|"/src/lines.|' absolute.ptx >lines.ptx
ptxas -arch=sm_80 -maxrregcount=24 -lineinfo lines.ptx -o "$out/lines.cubin"
