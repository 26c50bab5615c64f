.DEFAULT_GOAL := help
.PHONY: help build install dist docs test lint lint-scripts check bench sandbox manifests

SANDBOX_PROGRAMS := etcd kube-apiserver kube-scheduler kube-controller-manager kubectl prometheus
LINTER = "$$(hack/tools.sh golangci-lint)/golangci-lint"
QUICK_PACKAGES = $$(go list ./... | grep -v /e2e)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-9s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/virt-rebalancer
	go build -o bin/virt-rebalancer ./cmd/virt-rebalancer

install: ## Install into GOBIN, also as the kubectl plugin
	go install ./cmd/virt-rebalancer
	@bin=$$(go env GOBIN); bin=$${bin:-$$(go env GOPATH | cut -d: -f1)/bin}; \
	ln -sf virt-rebalancer "$$bin/kubectl-virt_rebalancer" && echo "Installed in $$bin"

dist: ## Build archives, checksums and a krew manifest in dist/
	hack/dist.sh

docs: ## Write the generated parts of the manual
	go test ./cmd/virt-rebalancer -run Reference -update-reference
	go test ./internal/config -run 'Schema|Manual' -update

# Without the programs, the tests that need them skip, or fail where CI is set. Go's test cache
# cannot see what the end-to-end tests build and run, hence -count=1. They mostly wait, so four
# at once suit even two cores.
test: ## Install the sandbox's programs and run every level of test
	programs=$$(hack/tools.sh $(SANDBOX_PROGRAMS) helm kustomize) && export SANDBOX_BIN="$$programs"; \
	status=0; \
	go test -timeout 15m $(QUICK_PACKAGES) || status=1; \
	go test -timeout 20m -count=1 -p 1 -parallel 4 ./e2e/... || status=1; \
	[ -n "$$programs" ] || echo "*** The end-to-end tests did NOT run: hack/tools.sh says what is missing." >&2; \
	exit $$status

lint: lint-scripts ## Lint all code, tests included
	$(LINTER) run --allow-serial-runners ./...

# actionlint passes over a workflow's scripts unless it finds shellcheck.
lint-scripts:
	tools=$$(hack/tools.sh actionlint shellcheck) && \
	"$$tools/actionlint" -shellcheck "$$tools/shellcheck" .github/workflows/* && \
	"$$tools/shellcheck" .ci/run hack/*.sh deploy/*.sh

check: lint ## Check formatting, lint, vet, and run the quick tests under the race detector
	$(LINTER) fmt --diff ./...
	go vet ./...
	go test -race -timeout 30m $(QUICK_PACKAGES)

bench: build ## Measure against the descheduler binary in DESCHEDULER; BENCH_FLAGS=-h lists the options
	go build -o bin/bench ./e2e/cmd/bench
	@programs=$$(hack/tools.sh $(SANDBOX_PROGRAMS)) && SANDBOX_BIN="$$programs" exec bin/bench $(BENCH_FLAGS)

sandbox: ## Run a throwaway cluster to try the program on, until Ctrl-C
	go build -o bin/sandbox ./e2e/cmd/sandbox
	@programs=$$(hack/tools.sh $(SANDBOX_PROGRAMS)) && echo "kubectl is in $$programs" && \
	SANDBOX_BIN="$$programs" exec bin/sandbox

manifests: ## Write the CRDs, and the plain manifests in deploy/ from the chart
	go test ./internal/config -run CRD -update
	deploy/generate.sh
