version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - predeclared
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        leaves:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway
              desc: internal packages are leaves
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/provider
              desc: internal packages are leaves
        provider:
          files: ["${base-path}/provider/**", "${base-path}/cmd/terraform-provider-kitsune/**", "!$test"]
          deny:
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway
              desc: the provider knows the gateway only through internal/api
        gateway:
          files: ["${base-path}/gateway/**", "${base-path}/cmd/kitsune/**", "!$test"]
          deny:
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/provider
              desc: the gateway knows nothing of Terraform
            - pkg: github.com/hashicorp/terraform
              desc: the gateway knows nothing of Terraform
        product:
          files: ["${base-path}/cmd/**", "${base-path}/gateway/**", "${base-path}/internal/**", "${base-path}/provider/**", "!$test"]
          deny:
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/test
              desc: test code never ships
        front-ends:
          files: ["${base-path}/gateway/hs2/**", "${base-path}/gateway/connect/**", "${base-path}/gateway/admin/**", "!$test"]
          deny:
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine$ # and not enginelog
              desc: front ends know sessions, not engines
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch
              desc: front ends know sessions, not engines
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark
              desc: front ends know sessions, not engines
        behind-front-ends:
          files: ["${base-path}/gateway/auth/**", "${base-path}/gateway/config/**", "${base-path}/gateway/engine/**", "${base-path}/gateway/launch/**", "${base-path}/gateway/policy/**", "${base-path}/gateway/session/**", "${base-path}/gateway/spark/**", "${base-path}/gateway/store/**", "!$test"]
          deny:
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2
              desc: only front ends know a wire protocol
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway/connect
              desc: only front ends know a wire protocol
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin
              desc: only front ends know a wire protocol
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli
              desc: only front ends know a wire protocol
        engine:
          files: ["${base-path}/gateway/engine/**", "!$test"]
          deny:
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch
              desc: the engine manager declares Launcher and is called by sessions
            - pkg: github.com/kitsune-sql/terraform-provider-kitsune/gateway/session
              desc: the engine manager declares Launcher and is called by sessions
        policy:
          files: ["${base-path}/gateway/policy/**", "!$test"]
          allow: # policy is a pure function
            - $gostd
            - github.com/kitsune-sql/terraform-provider-kitsune/internal
            - github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error, float-compare]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [forcetypeassert, gocognit, unparam]

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kitsune-sql/terraform-provider-kitsune]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
