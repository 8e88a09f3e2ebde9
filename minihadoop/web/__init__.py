"""The cluster's HTTP side: a WebHDFS gateway, through which Hadoop's own clients use the DFS.

In Hadoop the NameNode redirects a transfer to a DataNode. Here one process is an ordinary DFS
client on the caller's behalf, and redirects to itself because clients insist on the two steps.
"""
