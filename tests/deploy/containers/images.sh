#!/usr/bin/env bash
# Makes and removes the images that the tests in this folder run.
#
#   images.sh base                 Debian 12 from debootstrap, so that no registry is needed; kept
#   images.sh daemon NAME          NAME:daemon from the Dockerfile, and NAME:site from the example
#   images.sh deb NAME BUILD_DIR   NAME:deb, a Debian system with that build's .deb installed
#   images.sh remove NAME
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
repo=$here/../../..
base=localhost/loopserve-test-base:bookworm
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT

# Only Docker's image format has HEALTHCHECK.
build() {
  podman --runtime runc build --format docker --pull=never --layers=false --force-rm \
    --network host "$@"
}

case $1 in
  base)
    podman image exists "$base" && exit
    debootstrap --variant=minbase bookworm "$scratch/root"
    tar -C "$scratch/root" --exclude='*.deb' -c . | podman import - "$base"
    ;;
  daemon)
    build --build-arg "BASE=$base" -t "$2:daemon" "$repo"
    build --build-arg "LOOPSERVE=$2:daemon" -t "$2:site" "$repo/deploy/example"
    ;;
  deb)
    cpack --config "$3/CPackConfig.cmake" -B "$scratch"
    build --build-arg "BASE=$base" -t "$2:deb" -f "$here/deb.Dockerfile" "$scratch"
    ;;
  remove) podman rmi --force --ignore "$2:site" "$2:daemon" "$2:deb" ;;
  *) echo "images.sh: unknown step $1" >&2 && exit 2 ;;
esac
