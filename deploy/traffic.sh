#!/bin/sh
# Makes the dashboard move: asks the server at URL for FOLDER's files, and for some that are not
# there, at a pace that rises and falls, for SECONDS.
set -eu

usage="usage: traffic.sh URL FOLDER SECONDS"
url=${1:?$usage}
cd "${2:?$usage}"
end=$(($(date +%s) + ${3:?$usage}))

# A 404 or a restarting server is no reason to stop.
fetch() { wget -q -O /dev/null "$url/$1" 2>/dev/null || true; }

round=0
while [ "$(date +%s)" -lt "$end" ]; do
  round=$((round + 1))
  find . -type f | head -n 200 | shuf -n 10 | while read -r file; do fetch "${file#./}"; done
  fetch "missing-$round"
  sleep "0.$((round / 50 % 4))5"
done
