# `make dist` builds a snapshot from this; the release workflow signs and publishes it.
version: 2
project_name: kitsune

before:
  hooks:
    # The binaries report the version in this file, so a tag must agree with it.
    - grep -qxF {{ .Version }} internal/release/VERSION

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &static
    id: gateway
    main: ./cmd/kitsune
    binary: kitsune
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
  - <<: *static
    id: provider
    main: ./cmd/terraform-provider-kitsune
    binary: terraform-provider-kitsune_v{{ .Version }}

archives:
  - id: gateway
    ids: [gateway]
    name_template: kitsune_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - examples/quickstart/main.tf
      - examples/quickstart/query.sql
      - {src: deploy/gateway.Containerfile, dst: Containerfile}
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: terraform-provider-kitsune_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    files: [LICENSE]

nfpms:
  - id: debian
    ids: [gateway]
    formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Multi-tenant SQL gateway for Apache Spark
    maintainer: The Kitsune project
    license: Apache-2.0
    section: database
    dependencies: [passwd]
    recommends: [openjdk-21-jre-headless | openjdk-17-jre-headless, procps]
    contents:
      - {src: deploy/debian/kitsune.service, dst: /usr/lib/systemd/system/kitsune.service, file_info: {mode: 0o644}}
      - {src: deploy/debian/kitsune.yaml, dst: /etc/kitsune/kitsune.yaml, type: config|noreplace, file_info: {mode: 0o644}}
      - {src: LICENSE, dst: /usr/share/doc/kitsune/copyright, file_info: {mode: 0o644}}
      - {src: examples/quickstart/main.tf, dst: /usr/share/kitsune/quickstart/main.tf, file_info: {mode: 0o644}}
      - {src: examples/quickstart/query.sql, dst: /usr/share/kitsune/quickstart/query.sql, file_info: {mode: 0o644}}
    scripts:
      postinstall: deploy/debian/postinst
      preremove: deploy/debian/prerm
      postremove: deploy/debian/postrm

# This is the file that the Terraform Registry reads, so it lists the provider alone.
checksum:
  name_template: terraform-provider-kitsune_{{ .Version }}_SHA256SUMS
  ids: [provider]
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: terraform-provider-kitsune_{{ .Version }}_manifest.json

signs:
  - &signature
    id: provider
    artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]
  - {<<: *signature, id: gateway, artifacts: archive, ids: [gateway]}
  - {<<: *signature, id: debian, artifacts: package}

release:
  draft: true
  extra_files: *manifest

changelog:
  disable: true
