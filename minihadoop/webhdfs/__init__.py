"""`webhdfs://HOST:PORT/PATH`: any HDFS, ours too, through Hadoop's REST API.

`calls` makes one request and translates its errors, `streams` reads and writes files, and `client`
is the `FileSystem`. The server side is `minihadoop.web`.
"""
