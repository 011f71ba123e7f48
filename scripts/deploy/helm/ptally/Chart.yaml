apiVersion: v2
name: ptally
description: The cost of every program in every pod, and a record of what happened on each node
version: 0.1.0
appVersion: 0.1.0
