<?xml version="1.0"?>
<!-- Settings for the DFS. Every key is listed in docs/configuration.md. -->
<configuration>
  <!--
  <property>
    <name>dfs.replication</name>
    <value>2</value>
  </property>
  -->
</configuration>
