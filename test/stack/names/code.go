package main

import (
	"context"
	"encoding"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/transport"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/yamlfile"
)

// keyRows lists the keys at and below a path, whose value has the type t.
func keyRows(path string, t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return keyRows(path, t.Elem())
	case t.Kind() == reflect.Map:
		return keyRows(path+".NAME", t.Elem())
	case t.Kind() == reflect.Slice && isMapping(t.Elem()):
		return keyRows(path+"[]", t.Elem())
	case !isMapping(t):
		return row(path[1:], takes(t))
	}
	var rows strings.Builder
	names, types := yamlfile.Keys(t)
	for i, name := range names {
		rows.WriteString(keyRows(path+"."+name, types[i]))
	}
	return rows.String()
}

func isMapping(t reflect.Type) bool { return t.Kind() == reflect.Struct && !parsesText(t) }

func parsesText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func takes(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[units.Duration]():
		return "A duration"
	case t == reflect.TypeFor[units.Size]():
		return "A size"
	case t.Kind() == reflect.String || parsesText(t):
		return "Text"
	case t.Kind() == reflect.Slice:
		return "A list"
	case t.Kind() == reflect.Bool:
		return "true or false"
	}
	return "A number"
}

func fieldRows(t reflect.Type) string {
	var rows strings.Builder
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			rows.WriteString(row(name, field.Tag.Get("doc")))
		}
	}
	return rows.String()
}

// literals lists what each pattern captures in its files. A pattern that finds nothing is out of date.
func literals(root string, patterns map[string]string) (string, error) {
	var found []string
	for files, pattern := range patterns {
		before := len(found)
		paths, _ := filepath.Glob(filepath.Join(root, files))
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			source, err := os.ReadFile(path)
			if err != nil {
				return "", err
			}
			for _, m := range regexp.MustCompile(pattern).FindAllSubmatch(source, -1) {
				found = append(found, "`"+string(m[1])+"`")
			}
		}
		if len(found) == before {
			return "", fmt.Errorf("nothing in %s matches %s", files, pattern)
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), ", "), nil
}

// A Desc shows its parts only as text.
var description = regexp.MustCompile(`fqName: "(kitsune_\w+)", help: "(.*?)",.* constLabels: \{(\w*).*\}, variableLabels: \{(.*)\}\}`)

// metricRows asks a gateway, since a scrape leaves out each metric that has counted nothing yet.
func metricRows(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp("", "kitsune-names-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	s := gateway.Settings{DataDir: dir, Listeners: []transport.Settings{{Address: "127.0.0.1:0"}}}
	s.Admin.Listen, s.Authentication.PasswordFile = "127.0.0.1:0", os.DevNull
	g, err := gateway.New(ctx, s, "", slog.New(slog.DiscardHandler))
	if err != nil {
		return "", err
	}
	descs := make(chan *prometheus.Desc)
	go func() {
		defer close(descs)
		g.Metrics().Describe(descs)
	}()
	var rows []string
	for desc := range descs {
		if m := description.FindStringSubmatch(desc.String()); m != nil {
			rows = append(rows, row(m[1], regexp.MustCompile(`\w+`).ReplaceAllString(strings.ReplaceAll(m[3]+m[4], ",", ", "), "`$0`"), m[2]))
		}
	}
	slices.Sort(rows)
	stopped, stop := context.WithCancel(ctx)
	stop()
	return strings.Join(rows, ""), g.Run(stopped, ctx)
}
