#!/usr/bin/env bash
# sbin/stop-cluster.sh: stop every daemon. The data stays.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"
use_venv
exec minihadoop cluster stop "$@"
