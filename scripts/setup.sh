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

# bpy has wheels for 3.11 and 3.13 only. With any other Python from 3.11 on, all but the Blender engine works.
find_python() {
    for wanted in 'in ((3, 11), (3, 13))' '>= (3, 11)'; do
        for python in ${PYTHON:-python3.11 python3.13 python3 python3.12 python3.14}; do
            "$python" -c "import sys; sys.exit(not sys.version_info[:2] $wanted)" 2>/dev/null && return
        done
    done
    return 1
}

if [ ! -x .venv/bin/pip ]; then
    find_python || {
        command -v python3 >/dev/null && apt_install python3.11 || apt_install python3
        find_python
    } || {
        echo "ovt-sgbench needs Python 3.11 or later. Install one, and name it: make demo PYTHON=python3.11" >&2
        exit 1
    }
    "$python" -c 'import ensurepip' 2>/dev/null ||
        apt_install "$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')"
    "$python" -m venv .venv
fi

if ! cmp -s pyproject.toml "$stamp"; then
    echo "Installing ovt-sgbench[$extras] into .venv"
    .venv/bin/pip install --quiet --editable ".[$extras]"
    cp pyproject.toml "$stamp"
fi

if .venv/bin/python -c 'import importlib.util as u; exit(not u.find_spec("bpy"))'; then
    apt_install $(.venv/bin/python -c 'from ovt.engines.blender_worker import SYSTEM_PACKAGES; print(SYSTEM_PACKAGES)')
fi
apt_install ${SYSTEM_PACKAGES:-}
