// Command names writes docs/names.md, which lists the names that users build on, from the code.
package main

//go:generate go run .

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const page = `# Names

<!-- Written by test/stack/names: run make generate. -->

Every name that a server file, a log pipeline or a dashboard can depend on. Terraform's attributes are in the
[provider's reference](index.md), and the admin API's in ` + "`/openapi.json`" + `.

## Server keys

[The server's file](server.md) leads to each key's meaning and default. NAME is one that you choose, and [] marks a list of mappings.

| Key | Takes |
|---|---|
%s
## Audit events

The [audit log](audit.md#events) says when each is written.

%s

## Audit fields

Those of a statement. Sessions' events use the same names.

| Field | Holds |
|---|---|
%s
Those of a change to the configuration:

| Field | Holds |
|---|---|
%s
## Layers

The values of an error's, an audit record's and a metric's [layer](troubleshooting.md#layers):

%s

## Metrics

[Metrics](metrics.md) says how to read them.

| Name | Labels | Measures |
|---|---|---|
%s`

func main() {
	if err := generate(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func generate(ctx context.Context) error {
	root, err := stack.Root()
	if err != nil {
		return err
	}
	events, eventsErr := literals(root, map[string]string{
		"gateway/*.go":           `audit\.Write\("(\w+)"`,
		"gateway/monitor/*.go":   `audit\.Write\("(\w+)"`,
		"gateway/monitor/tap.go": `": +"(\w+_refused)",`,
		"gateway/audit/audit.go": `\.line\("(\w+)"`,
	})
	layers, layersErr := literals(root, map[string]string{
		"gateway/session/observer.go":                       `\tlayer\w+ += "(.+)"`,
		"gateway/spark/agent/src/kitsune/agent/Layers.java": `new Rule\(\s*"(.+?)"`,
	})
	metrics, metricsErr := metricRows(ctx)
	if err := errors.Join(eventsErr, layersErr, metricsErr); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, "docs", "names.md"), fmt.Appendf(nil, page,
		keyRows("", reflect.TypeFor[gateway.Settings]()), events,
		fieldRows(reflect.TypeFor[api.Statement]()), fieldRows(reflect.TypeFor[api.Change]()), layers, metrics), 0o644)
}

func row(name string, cells ...string) string {
	return "| `" + name + "` | " + strings.Join(cells, " | ") + " |\n"
}
