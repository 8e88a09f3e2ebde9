<?xml version="1.0"?>
<!-- Settings for the whole cluster. Every key is listed in docs/configuration.md. -->
<configuration>
  <!--
  <property>
    <name>minihadoop.node.timeout</name>
    <value>10s</value>
  </property>
  -->
</configuration>
