#!/usr/bin/env bash
# sbin/bench.sh [NAME ...]: benchmarks beside their peers.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"
use_venv bench
cd "$ROOT"
python -m compileall -q minihadoop minigraph apps
exec python -m tests.benchmarks "$@"
