<?xml version="1.0"?>
<!-- Settings for MapReduce. Every key is listed in docs/configuration.md. -->
<configuration>
  <!--
  <property>
    <name>mapreduce.job.reduces</name>
    <value>1</value>
  </property>
  -->
</configuration>
