"""Starts, finds and stops the daemons of a cluster."""

from minihadoop.cluster.control import Cluster, DaemonStatus

__all__ = ["Cluster", "DaemonStatus"]
