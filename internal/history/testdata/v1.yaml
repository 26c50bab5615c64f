# Every later release has to read this.
apiVersion: v1
kind: ConfigMap
metadata: {name: virt-rebalancer-history, namespace: state}
data:
  version: "1"
  records: |
    [
    {"action":"Migrate","namespace":"ns","name":"db","uid":"u1","goal":"Load","from":"a","to":"b","migration":"m-db","started":"2026-01-05T09:00:00Z","ended":"2026-01-05T09:01:00Z","result":"Misplaced","landed":"c","detail":"astray"},
    {"action":"Evict","namespace":"ns","name":"web-1","uid":"u2","owner":"ReplicaSet/web","goal":"Spread","from":"a","to":"b","started":"2026-01-05T09:02:00Z","ofALaterRelease":7}
    ]
