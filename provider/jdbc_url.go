package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// jdbcURL is the function provider::kitsune::jdbc_url.
type jdbcURL struct{}

func (jdbcURL) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "jdbc_url"
}

func (jdbcURL) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "Builds a HiveServer2 JDBC URL",
		MarkdownDescription: "Builds `jdbc:hive2://ADDRESS/DATABASE;PARAMETERS?SETTINGS#VARIABLES`, with each part sorted and escaped. " +
			"The drivers have no escape for `;` and `=`, so a key or a value that holds one is an error.",
		Parameters: []function.Parameter{
			function.StringParameter{Name: "base", MarkdownDescription: "`HOST:PORT`, or a JDBC URL to add to, such as one of `kitsune_gateway`'s."},
			function.DynamicParameter{Name: "options", MarkdownDescription: "An object with any of `database` (a string), and `parameters` (for the driver, such as `ssl`), " +
				"`settings` and `variables` (each a map). They override what `base` has; nulls are left out."},
		},
		Return: function.StringReturn{},
	}
}

func (jdbcURL) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var (
		base    string
		options types.Dynamic
	)
	if resp.Error = req.Arguments.Get(ctx, &base, &options); resp.Error != nil {
		return
	}
	u, err := parseJDBC(base)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	value, err := options.ToTerraformValue(ctx)
	if err == nil {
		err = u.apply(new(reader).read(value, nil))
	}
	if err != nil {
		resp.Error = function.NewArgumentFuncError(1, err.Error())
		return
	}
	resp.Error = resp.Result.Set(ctx, u.String())
}

// jdbc is a URL taken apart. Its text is escaped.
type jdbc struct {
	scheme, address, database string
	sections                  [len(jdbcSections)]map[string]string
}

var jdbcSections = [...]struct{ name, opener string }{{"parameters", ";"}, {"settings", "?"}, {"variables", "#"}}

func parseJDBC(base string) (*jdbc, error) {
	u := &jdbc{scheme: "jdbc:hive2"}
	rest := strings.TrimSpace(base)
	if scheme, after, found := strings.Cut(rest, "://"); found {
		u.scheme, rest = strings.ToLower(scheme), after
	}
	for i, section := range slices.Backward(jdbcSections[:]) {
		var pairs string
		rest, pairs, _ = strings.Cut(rest, section.opener)
		u.sections[i] = map[string]string{}
		for pair := range strings.FieldsFuncSeq(pairs, func(r rune) bool { return r == ';' }) {
			key, value, _ := strings.Cut(pair, "=")
			u.sections[i][key] = value
		}
	}
	u.address, u.database, _ = strings.Cut(rest, "/")
	if u.scheme != "jdbc:hive2" && u.scheme != "jdbc:kyuubi" || u.address == "" || strings.ContainsAny(u.address, " \t\r\n@") {
		return nil, errors.New("give HOST:PORT, or a URL that starts with jdbc:hive2:// or jdbc:kyuubi://")
	}
	return u, nil
}

func (u *jdbc) apply(options any) error {
	given, isObject := options.(map[string]any)
	if !isObject {
		return errors.New(`give an object, such as { database = "sales" } or {}`)
	}
	if database, set := given["database"]; set {
		var err error
		if u.database, err = escape(database); err != nil {
			return fmt.Errorf("database %w", err)
		}
		delete(given, "database")
	}
	for i, section := range jdbcSections {
		pairs, isMap := given[section.name].(map[string]any)
		if !isMap && given[section.name] != nil {
			return fmt.Errorf("%s must be a map", section.name)
		}
		delete(given, section.name)
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			k, keyErr := escape(key)
			v, valueErr := escape(pairs[key])
			if err := cmp.Or(keyErr, valueErr); err != nil {
				return fmt.Errorf("%s[%q] %w", section.name, key, err)
			}
			u.sections[i][k] = v
		}
	}
	if len(given) > 0 {
		return fmt.Errorf("unknown options %q: the options are database, parameters, settings and variables", slices.Sorted(maps.Keys(given)))
	}
	return nil
}

// keepReadable undoes the escapes that a driver does not need, so that principals and paths look as usual.
var keepReadable = strings.NewReplacer("+", "%20", "%2F", "/", "%3A", ":", "%40", "@", "%2C", ",")

func escape(value any) (string, error) {
	switch value.(type) {
	case map[string]any, []any:
		return "", errors.New("must be a string, a number or a bool")
	}
	text := fmt.Sprint(value)
	if strings.ContainsAny(text, ";=") {
		return "", errors.New("holds ; or =, which JDBC drivers cannot read in a URL")
	}
	return keepReadable.Replace(url.QueryEscape(text)), nil
}

func (u *jdbc) String() string {
	var b strings.Builder
	b.WriteString(u.scheme + "://" + u.address + "/" + u.database)
	for i, section := range jdbcSections {
		separator := section.opener
		for _, key := range slices.Sorted(maps.Keys(u.sections[i])) {
			b.WriteString(separator + key + "=" + u.sections[i][key])
			separator = ";"
		}
	}
	return b.String()
}
