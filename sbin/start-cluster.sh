#!/usr/bin/env bash
# sbin/start-cluster.sh [--deploy] [--nodes N] [-D KEY=VALUE]: start whichever daemons are missing,
# on the hosts in conf/masters and conf/workers, or with none listed on this machine.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"
use_venv
exec minihadoop cluster start "$@"
