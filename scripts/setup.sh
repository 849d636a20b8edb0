#!/bin/sh
# Make .venv with the given extras and, on Debian or Ubuntu, install the system packages that they need.
# Steps that are already done are skipped.
set -eu
extras=$1
stamp=.venv/installed-$extras

apt_install() {
    command -v apt-get >/dev/null || return 0
    missing=
    for package in "$@"; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing system packages:$missing"
    [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
    $sudo apt-get update -qq || echo "Some package lists could not be updated." >&2
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null || {
        echo "That failed. As root, run: apt-get install$missing" >&2
        exit 1
    }
}

find_python() {
    for python in ${PYTHON:-python3.14 python3.15 python3}; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null && return
    done
    return 1
}

if [ ! -x .venv/bin/pip ]; then
    find_python || { (apt_install python3.14) && find_python; } || {
        echo "ovt-sgbench needs Python 3.14 or later. Install one, and name it: make demo PYTHON=python3.14" >&2
        exit 1
    }
    "$python" -c 'import ensurepip' 2>/dev/null ||
        apt_install "$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')"
    "$python" -m venv .venv
fi

if ! cmp -s pyproject.toml "$stamp"; then
    # Past 3.14 h5py has no wheel, and is compiled.
    .venv/bin/python -c 'import sys; sys.exit(sys.version_info >= (3, 15))' || apt_install gcc libhdf5-dev pkg-config
    echo "Installing ovt-sgbench[$extras] into .venv"
    .venv/bin/pip install --quiet --editable ".[$extras]"
    cp pyproject.toml "$stamp"
fi

# If this fails it says why, and all but the Blender engine works.
blender=ovt/engines/blender_install.py
if ! cmp -s "$blender" .venv/installed-blender && .venv/bin/ovt install-blender; then
    apt_install $(.venv/bin/python -c 'from ovt.engines.blender_worker import SYSTEM_PACKAGES; print(SYSTEM_PACKAGES)')
    cp "$blender" .venv/installed-blender
fi
apt_install ${SYSTEM_PACKAGES:-}
