#!/usr/bin/env bash
# sbin/demo.sh [URL ...]: crawl a site, or a sample web on loopback, and print its top pages.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"
use_venv
exec minisearch demo "$@"
