#!/usr/bin/env bash
# hardening.sh FILE: prints each defence that an executable lacks, and fails if there is one.
set -euo pipefail

facts=$(mktemp)
trap 'rm -f "$facts"' EXIT
readelf --wide --file-header --program-headers --dynamic --dyn-syms "$1" >"$facts"
objdump --disassemble --no-addresses --no-show-raw-insn "$1" >>"$facts"

status=0
# has DEFENCE PATTERN. The pattern may span lines.
has() { grep -Pzq "$2" "$facts" || { echo "lacks $1" && status=1; }; }

has PIE 'FLAGS_1.* PIE'
has RELRO 'GNU_RELRO'
has "immediate binding" 'BIND_NOW'
has "a non-executable stack" 'GNU_STACK.* RW +0x'
has "the stack protector" ' __stack_chk_fail@'
has _FORTIFY_SOURCE ' __(?!stack)\w+_chk@'
# The code is read, since the note that sums it up is dropped if the C library's start files lack it.
if grep -q 'Machine: *AArch64' "$facts"; then
  has "branch protection" '<main>:\n\s*bti\s'
  has "stack clash protection" '\sstr\s+xzr, \[sp, #1024\]'
else
  has "branch protection" '<main>:\n\s*endbr64'
  has "stack clash protection" '\ssub +.0x1000,%rsp\n\s*orq +.0x0,\(%rsp\)'
fi
exit "$status"
