# Targets get the tools that they need; docs/contributing.md describes them.
DEV       := go run ./test/stack/dev
ACCEPT    := $(DEV) with java spark terraform gotestsum -- gotestsum --format testname -- -count=1 -p 1 -timeout 60m
GENERATOR := $(DEV) with jdk spark thrift terraform --
PREFIX    ?= $(HOME)/.local
VERSION   := $(shell cat internal/release/VERSION)
comma     := ,

.PHONY: build demo env unit test testacc stack bench lint generate install dist release
.NOTPARALLEL:

build:
	go build -o bin/ ./cmd/...

demo:
	@$(DEV) demo

env:
	@$(DEV) env

unit:
	go test ./cmd/... ./gateway/... ./internal/... ./provider/...

test: unit
	$(ACCEPT) $(TESTFLAGS) ./test/stack/... ./test/local/...

testacc:
	$(ACCEPT) $(TESTFLAGS) $(if $(SUITE),$(patsubst %,./test/%/...,$(subst $(comma), ,$(SUITE))),./test/...)

stack:
	@$(DEV) stack

bench:
	$(DEV) with java spark -- go run ./test/bench $(BENCHFLAGS)
	$(if $(BENCHFLAGS),,$(DEV) with terraform -- go run ./test/bench/terraform)

# golangci-lint caches findings with absolute paths, which go wrong in another checkout.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache
lint:
	go vet ./...
	$(DEV) with golangci-lint -- golangci-lint run
	$(DEV) with ruff -- sh -c 'ruff check --no-cache --quiet && ruff format --no-cache --quiet --check'
	$(DEV) with terraform -- terraform fmt -check -diff -recursive examples
	$(DEV) with actionlint -- actionlint -shellcheck= -pyflakes= .github/workflows/*.yaml
	$(GENERATOR) $(DEV) unchanged go generate ./...

generate:
	$(GENERATOR) go generate ./...

install: build
	install -d '$(PREFIX)/bin'
	install bin/kitsune '$(PREFIX)/bin/'
	$(DEV) mirror '$(HOME)/.terraform.d/plugins'

dist:
	VERSION=$(VERSION) $(DEV) with goreleaser -- goreleaser release --clean --snapshot --skip sign
	cp terraform-registry-manifest.json dist/terraform-provider-kitsune_$(VERSION)_manifest.json

release:
	$(DEV) with goreleaser -- goreleaser release --clean
