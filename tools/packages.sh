# shellcheck shell=bash
# What each command of ./dev needs, and how to get it on Debian and Ubuntu.

: "${repo:?}"

# Prints a group's needs as PACKAGE:PROBE. The probe is a command, a header or a static library,
# so whatever provides it counts, on any distribution. `@` stands for Boost's version.
needs() {
  case $1 in
    build)
      # GCC runs link-time optimisation in parallel only if it finds make.
      echo g++:c++ cmake:cmake ninja-build:ninja make:make pkg-config:pkg-config \
        libboost@-dev:boost/url.hpp libboost-url@-dev:libboost_url.a \
        libboost-json@-dev:libboost_json.a libspdlog-dev:spdlog/spdlog.h libfmt-dev:fmt/core.h \
        prometheus-cpp-dev:prometheus/collectable.h libcli11-dev:CLI/App.hpp \
        libtomlplusplus-dev:toml++/toml.h libxxhash-dev:xxhash.h zlib1g-dev:zlib.h \
        libbrotli-dev:brotli/encode.h libzstd-dev:zstd.h libcrypt-dev:crypt.h \
        libssl-dev:openssl/ssl.h libnghttp2-dev:nghttp2/nghttp2.h
      ;;
    test_libraries)
      needs build
      echo libgtest-dev:gtest/gtest.h libgmock-dev:gmock/gmock.h libfuse3-dev:fuse3/fuse.h \
        libuv1-dev:uv.h python3:python3
      ;;
    test)
      needs test_libraries
      echo apache2-utils:htpasswd apt:apt-get dpkg:dpkg-deb gzip:gzip vpx-tools:vpxenc
      echo fuse3:fusermount3 nodejs:node prometheus:prometheus curl:curl strace:strace \
        iproute2:ip e2fsprogs:mkfs.ext4 chromium:chromium wget:wget brotli:brotli zstd:zstd \
        nghttp2-client:nghttp
      ;;
    deb)
      needs build
      echo dpkg-dev:dpkg-shlibdeps file:file
      ;;
    deploy)
      needs test_libraries
      needs deb
      echo podman:podman runc:runc debootstrap:debootstrap prometheus:prometheus haproxy:haproxy \
        busybox:busybox yq:yq git:git curl:curl
      ;;
    fuzz)
      needs test_libraries
      echo clang-19:clang++-19 libclang-rt-19-dev:libFuzzer llvm-19:llvm-symbolizer-19
      ;;
    generate) echo nodejs:node npm:npm ;;
    format)
      needs generate
      echo git:git python3:python3 clang-format-19:clang-format-19 black:black
      ;;
    lint)
      needs test_libraries
      needs format
      echo clang-tidy-19:clang-tidy-19 shellcheck:shellcheck flake8:flake8 mypy:mypy \
        eslint:eslint node-typescript:tsc yamllint:yamllint
      ;;
    bench)
      needs test_libraries
      echo fuse3:fusermount3 wrk:wrk nginx:nginx h2o:h2o lighttpd:lighttpd caddy:caddy \
        nodejs:node nghttp2-client:h2load openssl:openssl curl:curl
      ;;
    *) die "$1 is not a group of packages; use build, test, deploy, fuzz, lint or bench" ;;
  esac
}

# Servers and file system tools live here, and a user's PATH often lacks it.
PATH=$PATH:/usr/sbin:/sbin

preprocess() { c++ -x c++ -std=c++20 -E -P - 2>/dev/null; }

is_present() {
  local empty_fuzzer='extern "C" int LLVMFuzzerTestOneInput() { return 0; }'
  case $1 in
    *.h | *.hpp) printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | preprocess >/dev/null ;;
    *.a) [[ $(c++ -print-file-name="$1" 2>/dev/null) == /* ]] ;;
    libFuzzer) clang++-19 -fsanitize=fuzzer -x c++ -o /dev/null - 2>/dev/null <<<"$empty_fuzzer" ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

# The installed Boost if it is new enough (Boost.URL came with 1.81), or else apt's newest.
boost_version() {
  local number
  if is_present boost/url.hpp; then
    number=$(printf '#include <boost/version.hpp>\nBOOST_VERSION\n' | preprocess | tail -n 1)
    echo "1.$((number / 100 % 1000))"
  else
    apt-cache pkgnames libboost-url 2>/dev/null | sed -n 's/^libboost-url\(1\..*\)-dev$/\1/p' |
      sort -V | tail -n 1
  fi
}

# Package scripts start the servers that they install, on every address, unless a policy forbids
# it. The tests and benchmarks start their own on loopback.
apt_install() {
  local policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$policy"
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
  fi
  DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends --no-remove "$@"
}

install_packages() {
  local as_root=() version list="${*//@/*}"
  is_present apt-get ||
    die "missing, by their Debian names: $list. Install their equivalents (Boost 1.81 or later)"
  if ((EUID == 0)); then
    say "installing $list"
  else
    is_present sudo || die "missing: $list. Run ./dev install $groups as root"
    say "using sudo to install $list"
    as_root=(sudo)
  fi

  "${as_root[@]}" apt-get update -q >&2 || say "apt-get update failed; trying the lists at hand"
  version=$(boost_version)
  [[ -n $version || $* != *@* ]] ||
    die "apt offers no Boost 1.81 or later; use Debian 12, Ubuntu 24.04 or the Dockerfile"
  local packages=("${@//@/$version}")
  "${as_root[@]}" bash -c "$(declare -f apt_install); apt_install \"\$@\"" apt "${packages[@]}" >&2 ||
    die "could not install without help; as root, run: apt-get install ${packages[*]}"
}

# Debian 12 has no kustomize, and its docker-compose is the retired Python one.
require_conda_tools() {
  local prefix=$repo/build/tools
  PATH=$prefix/bin:$PATH
  is_present kustomize && is_present docker-compose && return
  is_present micromamba || die "missing: kustomize and docker-compose (version 2 or later)." \
    "Put them on PATH, or install micromamba, with which ./dev gets them from conda-forge"
  say "installing kustomize and docker-compose from conda-forge into build/tools"
  micromamba create -y -q -p "$prefix" --override-channels -c conda-forge \
    kustomize docker-compose >&2
}

require_node_modules() {
  local folder=$repo/tools/monitoring
  [[ $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]] && return
  say "installing the npm packages of tools/monitoring"
  npm --prefix "$folder" ci --ignore-scripts --no-audit --no-fund >&2
}

# require GROUP...
require() {
  local groups=$* group wanted need missing=()
  for group in "$@"; do
    wanted=$(needs "$group")
    for need in $wanted; do
      [[ " ${missing[*]} " == *" ${need%%:*} "* ]] || is_present "${need#*:}" ||
        missing+=("${need%%:*}")
    done
  done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
  for group in "$@"; do
    case $group in
      deploy) require_conda_tools ;;
      generate | format | lint) require_node_modules ;;
    esac
  done
}
