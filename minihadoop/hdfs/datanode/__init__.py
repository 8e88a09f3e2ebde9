"""The DataNode: stores replicas, passes writes down the pipeline, and does as the NameNode says."""
