# Shared by the scripts beside it, which `./dev test --on SYSTEM` runs once it has installed what they need.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$root/build/$(basename "$0")
mkdir -p "$work"

# compile_and_try [CMAKE_OPTION...]: builds everything with warnings as errors, and runs a few suites of each kind.
# It does not optimise, which halves the time and would make the other suites too slow.
compile_and_try() {
    cmake -S "$root" -B "$work/build" --preset release --log-level=WARNING -DCMAKE_CXX_FLAGS_RELEASE=-O0 \
        -DCMAKE_COMPILE_WARNING_AS_ERROR=ON "$@"
    cmake --build "$work/build" --parallel "$(nproc)" -- -k 0
    ctest --test-dir "$work/build" --parallel "$(nproc)" --output-on-failure --no-tests=error \
        -R 'platform|/(codec|gguf|stores|remote|commands|welcome|cast)_test'
}

# link_headers FOLDER NAME...: offers these of Debian's headers to another compiler, without those of its C library.
link_headers() {
    mkdir -p "$1"
    for name in "${@:2}"; do
        ln -sfn "/usr/include/$name" "$1/$name"
    done
}
