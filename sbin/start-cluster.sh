#!/usr/bin/env bash
# sbin/start-cluster.sh [--nodes N] [-D KEY=VALUE]: start whichever daemons are missing.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"
use_venv
exec minihadoop cluster start "$@"
