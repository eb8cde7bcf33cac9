package api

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
	return c.done()
}
