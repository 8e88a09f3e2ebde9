#!/usr/bin/env bash
# sbin/test.sh [PYTEST ARGS]: lint, types and tests; with arguments, only those tests.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"
use_venv test
cd "$ROOT"
if [ $# -eq 0 ]; then
    ruff check .
    ruff format --check .
    mypy
fi
exec pytest --numprocesses 2 --dist loadfile "$@"
