# One move cools a saturated host, and its readings trail it. receipt_test.go checks the receipt.
metrics: {lag: 1m}
hosts: [{name: hot, cores: 16}, {name: idle, cores: 16}]
vms: [{name: db, host: hot, cores: 12, busy: 12}, {name: web, host: hot, cores: 6, busy: 6}]
want: {moves: 1}
