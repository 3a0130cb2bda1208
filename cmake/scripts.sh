# shellcheck shell=bash
# Shared by the `run` scripts: installs what is missing, and builds. Source it.
#
#   MEMLET_PRESET  the CMake preset to build (default: default), in build/<preset>
#   MEMLET_JOBS    compilers to run at once (default: one a core, and at most one for each 2 GiB of memory)
#   CXX            the compiler, in place of the preset's

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
preset=${MEMLET_PRESET:-default}
build_dir=$root/build/$preset
# OpenMP's runtime is not instrumented; it tells ThreadSanitizer of its barriers instead.
[[ $preset != races ]] || export TSAN_OPTIONS="ignore_noninstrumented_modules=1 ${TSAN_OPTIONS:-}"

default_jobs() {
    local cores by_memory
    cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
    by_memory=$(awk '/^MemTotal/ { print int($2 / 2097152 + 0.5) }' /proc/meminfo 2>/dev/null) || by_memory=$cores
    echo $((by_memory < 1 ? 1 : by_memory < cores ? by_memory : cores))
}
jobs=${MEMLET_JOBS:-$(default_jobs)}

is_installed() {
    case $1 in
    # A program counts wherever it came from.
    cmake | g++ | git | pkg-config | ccache | clang-format-19 | clang-tidy-19) command -v "$1" >/dev/null ;;
    ninja-build) command -v ninja >/dev/null ;;
    *) [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$1" 2>/dev/null | sort -u) == installed ]] ;;
    esac
}

# Installs those of the named Debian packages that are missing. Elsewhere it only names them.
require_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        [[ -d $build_dir ]] || echo "memlet needs your system's equivalents of these Debian packages: $*" >&2
        return
    fi

    local package missing=() as_root=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "memlet needs more packages. As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    # One unreachable source fails the update, though the others may hold all that is needed.
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Installs what any program that uses memlet needs, and the named packages.
require_build_packages() {
    local packages=(g++ cmake ninja-build libeigen3-dev libboost-dev)
    [[ $preset == scalar ]] || packages+=(libopenblas-openmp-dev)
    [[ $preset != clang && $preset != races ]] || packages+=(clang-19 libomp-19-dev)
    [[ $preset != races ]] || packages+=(libclang-rt-19-dev llvm-19)
    require_packages "${packages[@]}" "$@"
}

# configure [cmake option...]
configure() {
    cmake -S "$root" -B "$build_dir" --preset "$preset" ${CXX:+"-DCMAKE_CXX_COMPILER=$CXX"} "$@" >&2
}

# build <target...>. Like `configure`, it prints to stderr, which leaves stdout to the program that is run next.
build() {
    cmake --build "$build_dir" --parallel "$jobs" --target "$@" >&2
}

# python_with <requirements file> <name>: prints the path of a Python with those packages, kept in build/<name>-python.
python_with() {
    local environment=$root/build/$2-python
    if ! cmp -s "$1" "$environment/requirements.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || require_packages python3-venv
        python3 -m venv "$environment" >&2 && "$environment/bin/pip" install --quiet -r "$1" >&2 || return
        cp "$1" "$environment/requirements.txt"
    fi
    echo "$environment/bin/python"
}
