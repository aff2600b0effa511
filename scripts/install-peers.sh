#!/usr/bin/env bash
# Installs the solvers that `make bench` compares with, under target/peers. Dedalus needs conda.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
peers=$PWD/target/peers

if [[ ! -e $peers/fluidsim/installed ]]; then
    "${PYTHON:-python3}" -m venv "$peers/fluidsim"
    install=("$peers/fluidsim/bin/pip" install --quiet --disable-pip-version-check)
    # The wheels hold the compiled kernels; a build from source might quietly go without them.
    "${install[@]}" --only-binary :all: fluidsim fluidfft pyfftw mpi4py
    "${install[@]}" fluidfft-fftw fluidfft-fftwmpi fluidfft-mpi_with_fftw
    touch "$peers/fluidsim/installed"
fi

if [[ ! -e $peers/dedalus/installed ]]; then
    "${CONDA:-micromamba}" create --quiet --yes --prefix "$peers/dedalus" --channel conda-forge dedalus
    touch "$peers/dedalus/installed"
fi
