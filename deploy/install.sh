#!/bin/sh
# The images' install step, run in a checkout: deploy/install.sh VENV [EXTRAS]
set -eu
python3 -m venv "$1"
"$1/bin/pip" install --disable-pip-version-check --constraint constraints.txt ".${2:+[$2]}"
# The grammar saves its table beside its bytecode, which a read-only container cannot do.
"$1/bin/python" -I -c 'from shadowhound.grammar import understand; understand("sit")'
