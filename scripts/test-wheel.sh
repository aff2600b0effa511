#!/usr/bin/env bash
# Usage: test-wheel.sh PYTHON
# Builds the Python package's wheel, installs it apart, and compares it with its source.
# PYTHON must have the package's dependencies.
set -euo pipefail
python=$1 package=$(dirname "${BASH_SOURCE[0]}")/../postprocess
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# What earlier builds left in the source could stand in for a file that the wheel lacks.
mkdir "$work/source"
tar -C "$package" --exclude=__pycache__ --exclude='*.egg-info' -c pyproject.toml README.md src |
    tar -C "$work/source" -x
pip=("$python" -m pip --quiet --disable-pip-version-check)
"${pip[@]}" wheel --no-deps --wheel-dir "$work" "$work/source"
"${pip[@]}" install --no-deps --no-compile --target "$work/site" "$work"/*.whl
diff -r "$work/source/src/virvel_post" "$work/site/virvel_post"
PYTHONPATH=$work/site "$work/site/bin/virvel-post" --help >/dev/null
echo "ok: the wheel holds the whole package, and its command starts"
