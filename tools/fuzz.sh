# shellcheck shell=bash
# ./dev fuzz: builds the targets of tests/fuzz, and runs them one after another.

: "${repo:?}"

# write_seeds TARGET FOLDER. Each line of a target's seeds is one input, with printf's escapes.
write_seeds() {
  local line number=0
  while IFS= read -r line; do
    number=$((number + 1))
    printf %b "$line" >"$2/seed-$number"
  done <"$repo/tests/fuzz/$1/seeds"
}

# fuzz_one TARGET CORPUS [libFuzzer flags]
fuzz_one() {
  local log=$repo/build/fuzz/$1.log launcher=(setarch -R)
  mkdir -p "$2"
  write_seeds "$1" "$2"
  # The fuzzer learns from compared pointers too, so fixed addresses make runs more alike.
  if ! "${launcher[@]}" true 2>/dev/null; then
    say "this system keeps addresses random, so runs will differ"
    launcher=()
  fi
  if ! UBSAN_OPTIONS=print_stacktrace=1 "${launcher[@]}" "$repo/build/fuzz/tests/fuzz/fuzz_$1" "$2" \
    -dict="$repo/tests/fuzz/$1/dictionary" -artifact_prefix="$repo/build/fuzz/$1-" \
    -max_len=1024 -timeout=60 -reload=0 "${@:3}" 2>"$log"; then
    grep -v '^#[0-9]' "$log" >&2
    die "$1 failed; to repeat that, give build/fuzz/tests/fuzz/fuzz_$1 the input saved above"
  fi
  echo "$1: $(grep -E '^#[0-9]+.DONE' "$log")"
}

fuzz() {
  local targets=() flags=(-max_total_time=600) corpora=${FUZZ_CORPUS:-$repo/build/fuzz/corpus}
  local target from_seeds=false
  while (($# > 0)); do
    [[ $1 != -* || ${2:-} =~ ^[1-9][0-9]*$ ]] || die "use --seconds N or --runs N"
    case $1 in
      --seconds) flags=("-max_total_time=$2") from_seeds=false && shift ;;
      --runs) flags=("-runs=$2" -seed=1) from_seeds=true && shift ;;
      *)
        [[ -f $repo/tests/fuzz/$1/seeds ]] || die "$1 is not a target; see tests/fuzz"
        targets+=("$1")
        ;;
    esac
    shift
  done
  if ((${#targets[@]} == 0)); then
    for target in "$repo"/tests/fuzz/*/seeds; do targets+=("$(basename "${target%/*}")"); done
  fi
  if $from_seeds; then
    corpora=$repo/build/fuzz/from-seeds
    rm -rf "$corpora"
  fi

  require fuzz
  configure fuzz
  compile fuzz "${targets[@]/#/fuzz_}"
  for target in "${targets[@]}"; do fuzz_one "$target" "$corpora/$target" "${flags[@]}"; done
}
