package api

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

// What happens to a setting that an allowlist does not admit.
const (
	OnViolationReject = "reject"
	OnViolationIgnore = "ignore"
)

// ConfigAllowlist grants clients the right to change settings, in the URL or with SET.
type ConfigAllowlist struct {
	Name        string                 `json:"name" doc:"Name of the allowlist."`
	Priority    *int                   `json:"priority,omitzero" default:"100" doc:"Of the matching allowlists that name a key, the one with the lowest priority decides; ties go by name."`
	Match       *Match                 `json:"match,omitzero" doc:"Sessions that the allowlist applies to. Omitted: all."`
	Settings    map[string]SettingRule `json:"settings,omitzero" doc:"Rules by key, or by pattern with * as a wildcard. A pattern never admits a key that loads code or changes identity."`
	Presets     []string               `json:"presets,omitzero" doc:"Built-in sets of harmless keys to admit as well. There is one: sql-tuning."`
	OnViolation string                 `json:"on_violation,omitzero" default:"reject" doc:"reject fails the connection or statement; ignore drops the setting and says so in the client's log."`
	AllowCode   *bool                  `json:"allow_code,omitzero" doc:"Whether statements may load or run code (ADD JAR, CREATE FUNCTION, TRANSFORM, reflect). The first matching allowlist that sets this decides. Never in GROUP or SERVER engines."`
	Labels      map[string]string      `json:"labels,omitzero" doc:"Free-form notes, such as a team or cost centre. They change no behaviour."`
}

// SettingRule says which values of a setting are admitted. The zero rule admits any.
type SettingRule struct {
	Values []string `json:"values,omitzero" doc:"The value must be one of these. An empty list admits none."`
	Regex  string   `json:"regex,omitzero" doc:"The whole value must match this RE2 expression."`
	Min    string   `json:"min,omitzero" doc:"Lowest value: a number, a size such as 512m or a duration such as 30s."`
	Max    string   `json:"max,omitzero" doc:"Highest value: a number, a size such as 16g or a duration such as 10min."`
	Fixed  *string  `json:"fixed,omitzero" doc:"Every session gets this value and cannot change or reset it."`
}

// Ref identifies the allowlist.
func (a ConfigAllowlist) Ref() Ref { return Ref{KindConfigAllowlist, a.Name} }

// Validate reports what is wrong with the allowlist whatever else is configured.
func (a ConfigAllowlist) Validate() Problems {
	a = WithDefaults(a)
	c := newChecker(a.Ref())
	c.at("match").match(a.Match)
	c.at("on_violation").oneOf(a.OnViolation, OnViolationReject, OnViolationIgnore)
	c.at("presets").each(a.Presets, func(c checker, name string) {
		if Presets[strings.ToLower(name)] == nil {
			c.errorf("there is no preset %q, only %s", name, keyList(Presets))
		}
	})
	if a.AllowCode != nil && *a.AllowCode {
		c.at("allow_code").warnf("matching users can run any code with their engine's rights")
	}
	seen := map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(a.Settings)) {
		c, key := c.at("settings", written), sparkconf.Canonical(written)
		if seen[key] != "" {
			c.errorf("%s is another name for the same setting", seen[key])
		}
		seen[key] = written
		c.settingKey(key, a.Settings[written])
		c.settingRule(key, a.Settings[written])
	}
	return c.done()
}

func (c checker) settingKey(key string, rule SettingRule) {
	if strings.Contains(key, "*") {
		if sparkconf.CheckKey(strings.ReplaceAll(key, "*", "x.x")) != nil {
			c.errorf("%q is not a pattern of settings such as spark.sql.adaptive.*", key)
		}
		if rule.Fixed != nil {
			c.at("fixed").errorf("needs one key, not a pattern")
		}
		return
	}
	switch err := sparkconf.CheckKey(key); {
	case !strings.Contains(key, "."):
		c.errorf("%q has no dot, so it is a substitution variable, which needs no allowlist", key)
	case err != nil:
		c.check(err)
	case key == sparkconf.Queue:
		c.errorf("queues are granted by allowed_queues in a queue mapping")
	case sparkconf.ClosedToClients(key):
		c.errorf("%s belongs to the gateway, so no allowlist can grant it", key)
	case sparkconf.Sensitive(key) && rule.Fixed == nil:
		c.warnf("%s may let a client load code, reach files or change identity", key)
	}
}

// Regexp compiles Regex so that it must match a whole value.
func (r SettingRule) Regexp() (*regexp.Regexp, error) {
	// Alone first: unbalanced parentheses could otherwise escape the anchors.
	if _, err := regexp.Compile(r.Regex); err != nil {
		return nil, err
	}
	return regexp.Compile(`\A(?:` + r.Regex + `)\z`)
}

func (c checker) settingRule(key string, r SettingRule) {
	kinds := 0
	if r.Values != nil {
		kinds++
		c.at("values").each(r.Values, func(c checker, value string) { c.check(sparkconf.CheckValue(value)) })
	}
	if r.Regex != "" {
		kinds++
		_, err := r.Regexp()
		c.at("regex").check(err)
	}
	if r.Min != "" || r.Max != "" {
		kinds++
		c.check(sparkconf.Range{Min: r.Min, Max: r.Max}.Check(key))
	}
	if r.Fixed != nil {
		kinds++
		c.at("fixed").check(sparkconf.CheckValue(*r.Fixed))
	}
	if kinds > 1 {
		c.errorf("give only one of values, regex, min and max, or fixed")
	}
}
