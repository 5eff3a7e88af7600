# The replicas' admin ports. Prometheus notices changes to this file by itself.
- targets: ["loopserve:9464"]
