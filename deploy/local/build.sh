# shellcheck shell=bash
# Builds under .build, one directory for each variant.

BIN_DIR=$(realpath -m "${STACK_BIN_DIR:-$ROOT/.build/release/bin}")

# build VARIANT TARGETS [CMAKE_OPTION...]: TARGETS is separated by spaces.
build() (
    local directory=$ROOT/.build/$1 targets
    read -ra targets <<<"$2"
    mkdir -p "$directory"
    exec {lock}<"$directory"
    flock "$lock" # Stacks share the checkout, and two Ninjas in one directory spoil each other's work.

    if (($# > 2)) || [[ ! -f $directory/build.ninja ]]; then
        quietly "$directory/configure.log" cmake -S "$ROOT" -B "$directory" -G Ninja "${@:3}"
    fi
    cmake --build "$directory" --target "${targets[@]}" >&2
)

build_programs() {
    local program
    if [[ -z ${STACK_BIN_DIR-} ]]; then
        say "Building"
        build release "seckill-gateway seckill-worker"
    fi
    for program in seckill-gateway seckill-worker; do
        [[ -x $BIN_DIR/$program ]] || die "There is no $program in $BIN_DIR."
    done
}
