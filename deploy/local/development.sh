# shellcheck shell=bash
# What the tests and linters need beyond the stack.

source "$ROOT/deploy/local/output.sh"
source "$ROOT/deploy/local/packages.sh"
source "$ROOT/deploy/local/build.sh"

VENV=$ROOT/.build/venv

development_install() {
    development_install_for_building
    development_install_for_testing
}

development_install_for_building() {
    packages_require "${BUILD_PACKAGES[@]}" libcriterion-dev
}

development_install_for_testing() {
    packages_require "${STACK_PACKAGES[@]}" clang-format clang-tidy shellcheck python3-venv nginx-light openssl \
        pgbouncer \
        chromium fonts-wqy-microhei node-typescript
    command -v npm >/dev/null || packages_require npm # A Node.js from outside the distribution has its own.
    development_make_venv
}

# The copy of the requirements is made last, so an interrupted install is started again.
development_make_venv() {
    local requirements=$ROOT/tests/requirements.txt
    if cmp -s "$requirements" "$VENV/requirements.txt" && [[ -x $VENV/bin/python ]]; then return; fi
    step "Making a Python environment in $VENV" "$VENV.log" python3 -m venv --clear "$VENV"
    step "Installing Python packages" "$VENV.log" \
        "$VENV/bin/python" -m pip install --disable-pip-version-check --requirement "$requirements"
    cp "$requirements" "$VENV/"
}

development_build_release() {
    build release "seckill-gateway seckill-worker skew slow_names" -DSECKILL_TESTS=ON
}

development_build_sanitize() {
    build sanitize all -DSECKILL_TESTS=ON -DSECKILL_SANITIZE=address,undefined
}

# development_build_fuzz TARGETS
development_build_fuzz() {
    # llvm adds line numbers to stack traces.
    packages_require "${STACK_PACKAGES[@]}" clang libclang-rt-dev llvm
    build fuzz "$1" -DCMAKE_C_COMPILER=clang -DSECKILL_FUZZ=ON -DSECKILL_SANITIZE=address,undefined
}

# The commit of the last release, whose stored data today's programs must open.
RELEASED_COMMIT=b33de5c9e05ccdaf1bf555e471a54fb5100a8026

# Builds that commit's programs from git's history, once, and prints the directory that has them.
development_build_released() (
    local directory=$ROOT/.build/released/$RELEASED_COMMIT
    mkdir -p "$directory"
    exec {lock}<"$directory"
    flock "$lock"

    if [[ ! -d $directory/bin ]]; then
        git -C "$ROOT" cat-file -e "$RELEASED_COMMIT^{commit}" 2>/dev/null ||
            die "The upgrade test builds commit $RELEASED_COMMIT, which this checkout lacks." \
                "Use a git clone, and run 'git fetch --unshallow' in a shallow one."
        rm -rf "$directory/source"
        mkdir "$directory/source"
        git -C "$ROOT" archive "$RELEASED_COMMIT" | tar -x -C "$directory/source"
        ROOT=$directory/source build release "seckill-gateway seckill-worker"
        # Moved last, so that an interrupted build starts again.
        mv "$directory/source/.build/release/bin" "$directory/bin"
        rm -rf "$directory/source"
    fi
    echo "$directory/bin"
)
