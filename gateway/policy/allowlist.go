package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

type allowlist struct {
	rule
	tables    []*table // its own, then its presets'
	ignore    bool
	allowCode *bool
}

var presetTables = func() map[string]*table {
	tables := map[string]*table{}
	for name, rules := range api.Presets {
		tables[name] = newTable(rules)
	}
	return tables
}()

func newAllowlist(a api.ConfigAllowlist) *allowlist {
	compiled := &allowlist{
		rule: newRule(a, a.Priority, a.Match), tables: []*table{newTable(a.Settings)},
		ignore: strings.EqualFold(a.OnViolation, api.OnViolationIgnore), allowCode: a.AllowCode,
	}
	for _, preset := range a.Presets {
		compiled.tables = append(compiled.tables, presetTables[strings.ToLower(preset)])
	}
	return compiled
}

// table holds setting rules by canonical key or pattern.
type table struct {
	named    map[string]*valueRule
	patterns []*valueRule // the most specific first
	fixed    []string
}

type valueRule struct {
	api.SettingRule
	pattern glob.Pattern
	regexp  *regexp.Regexp
}

func newTable(rules map[string]api.SettingRule) *table {
	t := &table{named: map[string]*valueRule{}}
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, written := range slices.SortedFunc(maps.Keys(rules), longestFirst) {
		key := sparkconf.Canonical(written)
		r := &valueRule{SettingRule: rules[written], pattern: glob.New(key)}
		if r.Regex != "" {
			r.regexp, _ = r.Regexp() // An allowlist with a bad one is broken and never consulted.
		}
		if !r.pattern.Literal() {
			t.patterns = append(t.patterns, r)
			continue
		}
		if t.named[key] = r; r.Fixed != nil {
			t.fixed = append(t.fixed, key)
		}
	}
	return t
}

// admit returns the value to use, in the rule's own spelling where the rule lists it.
func (r *valueRule) admit(key, value string) (string, error) {
	same := func(listed string) bool {
		return strings.EqualFold(sparkconf.Normal(key, listed), sparkconf.Normal(key, value))
	}
	switch {
	case r.Fixed != nil:
		if !same(*r.Fixed) {
			return "", fmt.Errorf("it is fixed at %q", *r.Fixed)
		}
		return *r.Fixed, nil
	case slices.Contains(r.Values, value):
	case r.Values != nil:
		i := slices.IndexFunc(r.Values, same)
		if i < 0 {
			return "", errors.New("the allowed values are " + list(r.Values))
		}
		return r.Values[i], nil
	case r.regexp != nil && !r.regexp.MatchString(value):
		return "", fmt.Errorf("the value must match %s", r.Regex)
	case r.Min != "" || r.Max != "":
		return sparkconf.Range{Min: r.Min, Max: r.Max}.Admit(key, value)
	}
	return value, nil
}

// grants are the allowlists that match one session, with what they need to know of it.
type grants struct {
	lists  []*allowlist
	user   string
	pool   *pool
	shared bool // the engine serves other users too
}

// find returns the first allowlist that names a key, and its rule for it.
func (g *grants) find(key string) (*allowlist, *valueRule) {
	for _, a := range g.lists {
		for _, t := range a.tables {
			if r, ok := t.named[key]; ok {
				return a, r
			}
			for _, r := range t.patterns {
				if r.pattern.Match(key) && !sparkconf.Sensitive(key) {
					return a, r
				}
			}
		}
	}
	return nil, nil
}

// unasked admits the settings that a client sends with every connection and cannot be told not to.
// An allowlist that names one decides instead.
var unasked = map[string]*valueRule{
	"spark.sql.ansi.enabled": {SettingRule: api.SettingRule{Values: []string{"false"}}}, // dbt
}

// ruleFor returns the rule that lets the session change a key at all.
func (g *grants) ruleFor(key string) (*allowlist, *valueRule, error) {
	a, r := g.find(key)
	r = cmp.Or(r, unasked[key])
	switch {
	case strings.HasPrefix(key, "kyuubi.") || strings.HasPrefix(key, "kitsune."):
		return a, nil, errors.New("the gateway has no such session setting")
	case sparkconf.ClosedToClients(key):
		return a, nil, errors.New("it belongs to the gateway")
	case g.pool.launch.secrets[key]:
		return a, nil, errors.New("the pool holds it as a secret")
	case r == nil && sparkconf.Sensitive(key) && !strings.HasPrefix(key, "spark."):
		return nil, nil, errors.New("a name with a dot is a setting, and no pattern admits it: for a variable use a name without one, or an administrator can name it in a kitsune_config_allowlist")
	case r == nil && sparkconf.Sensitive(key):
		return nil, nil, errors.New("no config allowlist names it, and since it may load code or change identity no pattern admits it; an administrator can add it to a kitsune_config_allowlist")
	case r == nil:
		return nil, nil, errors.New("no config allowlist admits it; an administrator can add it to a kitsune_config_allowlist")
	case g.shared && r.Fixed == nil && r.Values == nil && sparkconf.Sensitive(key):
		return a, nil, errors.New("it may load code or change identity, so in a shared engine it takes only values that the allowlist lists")
	case g.pool.guarded() && r.Fixed == nil && r.Values == nil && sparkconf.Sensitive(key):
		return a, nil, errors.New("it may get round the pool's authorization plugin, so it takes only values that the allowlist lists")
	}
	return a, r, nil
}

// admit checks a canonical key and its value. It returns the value to use, or else the allowlist
// that decided, if any did, and the reason.
func (g *grants) admit(key, value string) (string, *allowlist, error) {
	a, r, err := g.ruleFor(key)
	if err == nil {
		err = sparkconf.CheckValue(value)
	}
	if err == nil {
		value, err = r.admit(key, value)
	}
	if err == nil {
		err = g.pool.cluster.CheckSetting(key, value)
	}
	if sparkconf.AtLaunch(key) {
		value = sparkconf.Normal(key, value)
	}
	return value, a, err
}

// violation turns a reason into a refusal, or into a note for the client's log if the allowlist
// says to ignore. For a key that none names, the first matching allowlist says which.
func (g *grants) violation(key string, by *allowlist, reason error) (note string, err error) {
	var ref api.Ref
	var under string
	if by != nil {
		ref, under = by.ref, " under "+by.ref.String()
	} else if len(g.lists) > 0 {
		by = g.lists[0]
	}
	if by != nil && by.ignore {
		return fmt.Sprintf("setting %s is ignored for %s%s: %v", key, g.user, under, reason), nil
	}
	return "", refuseBy(ref, SettingRefused, "setting %s is not allowed for %s%s: %v", key, g.user, under, reason)
}

// fixed returns the values that the session must have.
func (g *grants) fixed() (map[string]string, error) {
	values := map[string]string{}
	for _, a := range g.lists {
		for _, key := range a.tables[0].fixed {
			if first, r := g.find(key); first == a {
				value, _, err := g.admit(key, *r.Fixed)
				if err != nil {
					return nil, refuseBy(a.ref, Misconfigured, "an administrator must correct %s: it cannot fix %s: %v", a.ref, key, err)
				}
				values[key] = value
			}
		}
	}
	return values, nil
}

func (g *grants) allowCode() bool {
	i := slices.IndexFunc(g.lists, func(a *allowlist) bool { return a.allowCode != nil })
	return !g.shared && !g.pool.guarded() && i >= 0 && *g.lists[i].allowCode
}
