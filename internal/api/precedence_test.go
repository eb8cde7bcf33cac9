package api_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestConflictsReportOnlyWhatTheRulesProve(t *testing.T) {
	const shadowed, overlap, fine = `"b" (priority 2) can never match`, `so "a" wins only by its name`, ""
	list := func(s ...string) []string { return append([]string{}, s...) }
	for name, c := range map[string]struct {
		a, b  api.Match
		equal bool
		want  string
	}{
		"catch-all first":   {b: api.Match{Groups: list("g")}, want: shadowed},
		"catch-all last":    {a: api.Match{Groups: list("g")}},
		"wider pattern":     {a: api.Match{Users: list("etl-*")}, b: api.Match{Users: list("etl-eu-*", "etl-x")}, want: shadowed},
		"narrower pattern":  {a: api.Match{Users: list("etl-eu-*")}, b: api.Match{Users: list("etl-*")}},
		"a group is left":   {a: api.Match{Users: list("u")}, b: api.Match{Users: list("u"), Groups: list("g")}},
		"every user":        {a: api.Match{Users: list("*")}, b: api.Match{Groups: list("g")}, want: shadowed},
		"wider network":     {a: api.Match{ClientCIDRs: list("10.0.0.0/8")}, b: api.Match{ClientCIDRs: list("10.1.2.3")}, want: shadowed},
		"narrower network":  {a: api.Match{ClientCIDRs: list("10.0.0.0/16")}, b: api.Match{ClientCIDRs: list("10.0.0.0/8")}},
		"canary first":      {a: api.Match{Percent: new(10)}},
		"switched off":      {b: api.Match{Groups: list()}},
		"a group in common": {a: api.Match{Groups: list("g", "h")}, b: api.Match{Groups: list("h", "i")}, equal: true, want: overlap},
		"different groups":  {a: api.Match{Groups: list("g")}, b: api.Match{Groups: list("h")}, equal: true, want: fine},
		"other profiles":    {a: api.Match{Profiles: list("x")}, b: api.Match{Profiles: list("y")}, equal: true, want: fine},
	} {
		a, b := api.QueueMapping{Name: "a", Priority: new(1), Match: &c.a}, api.QueueMapping{Name: "b", Priority: new(2), Match: &c.b}
		if c.equal {
			a.Priority = b.Priority
		}
		all := []api.Resource{a, b, api.SharePolicy{Name: "of another kind"}}
		for _, r := range all[:2] {
			if found := api.Conflicts(r, all); c.want == fine {
				require.Empty(t, found, name)
			} else {
				require.Len(t, found, 1, name)
				require.Contains(t, found[0].Message, c.want, name)
			}
		}
	}
}

func TestAllowlistsConflictOnlyOverAKey(t *testing.T) {
	a := api.ConfigAllowlist{Name: "a", Settings: map[string]api.SettingRule{"spark.x": {Max: "1"}, "spark.y": {}}}
	b := api.ConfigAllowlist{Name: "b", Settings: map[string]api.SettingRule{"spark.y": {}, "spark.z": {}}}
	require.Empty(t, api.Conflicts(b, []api.Resource{a}))
	b.Settings["spark.x"] = api.SettingRule{Max: "2"}
	require.Contains(t, api.Conflicts(b, []api.Resource{a})[0].Message, `can never match for ["spark.x"]`)
}
