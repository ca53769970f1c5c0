#!/bin/sh
# Installs whatever is missing of the groups named: build, python, test, package, lint.
# Packages come from apt, as root or through sudo. "python" also makes .venv.
set -eu
cd "$(dirname "$0")/.."

packages_of() {
    case $1 in
    build) echo gcc libc6-dev make cmake pkg-config libjansson-dev libzip-dev zlib1g-dev ;;
    python) echo python3-venv ca-certificates ;;
    test)
        echo g++ git groff-base libcmocka-dev mpich libmpich-dev
        echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
        echo clang libclang-rt-dev libomp-dev llvm
        echo opencl-headers ocl-icd-opencl-dev pocl-opencl-icd
        echo r-base-core r-recommended r-cran-testthat r-cran-mclust
        ;;
    package) echo dpkg-dev file ;;
    lint) echo clang-format clang-tidy r-cran-lintr ;;
    *)
        echo "usage: $0 [build] [python] [test] [package] [lint]" >&2
        exit 2
        ;;
    esac
}

apt_get() {
    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"
}

wanted=
for group in "$@"; do
    wanted="$wanted $(packages_of "$group")"
done

if command -v apt-get >/dev/null; then
    missing=
    for package in $wanted; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    if [ -n "$missing" ]; then
        echo "Installing$missing"
        apt_get update || echo "Going on with the package lists that are here." >&2
        apt_get install -y --no-install-recommends $missing
    fi
else
    echo "There is no apt here, so these packages' equivalents are taken as installed:" $wanted >&2
fi

case " $* " in
*" python "*) [ -x .venv/bin/pip ] || python3 -m venv .venv ;;
esac
