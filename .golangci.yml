version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - gocognit
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unparam
    - usetesting
  settings:
    gocognit:
      min-complexity: 20
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        planner:
          files:
            - "**/internal/{wellknown,move,policy,object,reading,cluster,usage,ledger,fit,cost,eligibility,penalty,utilization,search,goal,plan,capacity}/**"
            - "**/metrics/threshold/**"
            - "!$test"
          deny:
            - {pkg: k8s.io/client-go, desc: the planner does no I/O}
            - {pkg: kubevirt.io/client-go, desc: the planner does no I/O}
            - {pkg: net/http, desc: the planner does no I/O}
            - {pkg: os, desc: the planner does no I/O}
            - {pkg: go.uber.org/zap, desc: the planner returns reasons and does not log}
        sandbox:
          files: ["**/e2e/sandbox/**"]
          deny:
            - pkg: github.com/virt-rebalancer/virt-rebalancer/internal
              desc: the model of the outside world shares no code with what it judges
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/virt-rebalancer]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
