"""Runs our code on other hosts through the system's `ssh`.

The remote shell only ever sees one fixed command, which starts Python. Everything else arrives on
its standard input: first `bootstrap`, which needs nothing but the standard library, and then
requests to it, a line of JSON each. So names, paths and keys are never parsed by a shell, and never
show in `ps`.

    hosts       the files that list hosts
    session     one connection: requests, deadlines, and what ssh's complaints mean
    bootstrap   the far end: finds or unpacks an installation, then hands over to one of its modules
    probes      more for the far end, for `minihadoop doctor`
    bundles     what `--deploy` sends

Hadoop's `workers.sh` instead expects the same installation and configuration on every host.
"""
