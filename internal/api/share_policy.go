package api

import (
	"slices"
	"strings"
)

// Share levels say which sessions may use one engine.
const (
	LevelConnection = "CONNECTION"
	LevelUser       = "USER"
	LevelGroup      = "GROUP"
	LevelServer     = "SERVER"
)

// Effects of a share policy.
const (
	EffectAllow = "allow"
	EffectDeny  = "deny"
)

// SharePolicy admits or refuses sessions, and says which pool serves them and who shares an engine.
// Its enumerated values are read in either case.
type SharePolicy struct {
	Name     string `json:"name" doc:"Name of the policy."`
	Priority *int   `json:"priority,omitzero" default:"100" doc:"The matching policy with the lowest priority wins; ties go by name."`
	Match    *Match `json:"match,omitzero" doc:"Sessions that the policy applies to. Omitted: all."`
	Effect   string `json:"effect,omitzero" default:"allow" doc:"allow or deny."`
	Message  string `json:"message,omitzero" doc:"What a denied client is told."`

	Pool               string   `json:"pool,omitzero" doc:"Engine pool that serves the sessions. Required unless the effect is deny."`
	FallbackPool       string   `json:"fallback_pool,omitzero" doc:"Pool to use when the first is full or cannot launch an engine."`
	ShareLevel         string   `json:"share_level,omitzero" default:"USER" doc:"Who shares an engine: CONNECTION, USER, GROUP or SERVER."`
	AllowedShareLevels []string `json:"allowed_share_levels,omitzero" doc:"Other levels that a client may choose with kyuubi.engine.share.level."`
	RunAs              string   `json:"run_as,omitzero" doc:"User that the engines run as on YARN or Kubernetes, one of the cluster's run_as_users; {group} stands for the session's group. Required there at levels GROUP and SERVER. Omitted: the session's user."`
	AllowedSubdomains  []string `json:"allowed_subdomains,omitzero" doc:"Names that a client may give in kyuubi.engine.share.level.subdomain to get a separate engine; * is a wildcard. Omitted: none."`
	AllowSparkConnect  *bool    `json:"allow_spark_connect,omitzero" doc:"Whether Spark Connect clients, such as PySpark, are admitted beside HiveServer2's. Their UDFs and artifacts also need an allowlist with allow_code. Omitted: false."`

	Limits  *Limits           `json:"limits,omitzero" doc:"Limits on the sessions that this policy admits."`
	Prewarm *Prewarm          `json:"prewarm,omitzero" doc:"Engines to keep running for known users, on a weekly schedule."`
	Labels  map[string]string `json:"labels,omitzero" doc:"Free-form notes, such as a team or cost centre. They become tags on YARN, and labels on Kubernetes, of the engines that the policy launches."`
}

// Limits bound what the sessions of one share policy may use. 0 lifts a limit.
type Limits struct {
	MaxEnginesPerUser      *int `json:"max_engines_per_user,omitzero" doc:"Most engines that one user may own. Omitted or 0: no limit."`
	MaxSessionsPerUser     *int `json:"max_sessions_per_user,omitzero" doc:"Most open sessions of one user. Omitted or 0: no limit."`
	MaxSessionsPerAddress  *int `json:"max_sessions_per_address,omitzero" doc:"Most open sessions from one client address. Omitted or 0: no limit."`
	MaxSessions            *int `json:"max_sessions,omitzero" doc:"Most open sessions under this policy. Omitted or 0: no limit."`
	MaxStatementsPerUser   *int `json:"max_statements_per_user,omitzero" doc:"Most running statements of one user; more wait in a queue. Omitted or 0: no limit."`
	MaxStatementsPerEngine *int `json:"max_statements_per_engine,omitzero" doc:"Most running statements on one engine; more wait in a queue. Omitted or 0: no limit."`
	MaxQueuedStatements    *int `json:"max_queued_statements,omitzero" doc:"Most statements of one user waiting for their turn; more are refused. Omitted: 1000. 0: no limit."`

	SessionIdleTimeout   string `json:"session_idle_timeout,omitzero" doc:"How long an unused session stays open. Omitted: 6h, and 1h for Spark Connect. 0: no limit."`
	OperationIdleTimeout string `json:"operation_idle_timeout,omitzero" doc:"How long a statement that its client no longer polls or fetches is kept. Omitted: 3h. 0: no limit."`
	StatementTimeout     string `json:"statement_timeout,omitzero" doc:"How long a statement may run. Omitted or 0: no limit."`

	MaxResultRows  *int64 `json:"max_result_rows,omitzero" doc:"A result with more rows fails. Omitted or 0: no limit."`
	MaxResultBytes string `json:"max_result_bytes,omitzero" doc:"A larger result fails, such as 10g. Omitted or 0: no limit."`
}

// Ref identifies the policy.
func (p SharePolicy) Ref() Ref { return Ref{KindSharePolicy, p.Name} }

// Denies reports whether the policy refuses the sessions that it matches.
func (p SharePolicy) Denies() bool { return strings.EqualFold(p.Effect, EffectDeny) }

// Levels lists, in upper case, the policy's own share level and then the others that it allows.
func (p SharePolicy) Levels() []string {
	levels := []string{strings.ToUpper(WithDefaults(p).ShareLevel)}
	for _, level := range p.AllowedShareLevels {
		if level = strings.ToUpper(level); !slices.Contains(levels, level) {
			levels = append(levels, level)
		}
	}
	return levels
}

// Validate reports what is wrong with the policy whatever else is configured.
func (p SharePolicy) Validate() Problems {
	p = WithDefaults(p)
	c := newChecker(p.Ref())
	c.at("match").match(p.Match)
	if p.Match != nil && p.Match.Pools != nil {
		c.at("match", "pools").errorf("a share policy chooses the pool, so it cannot match on it; use the pool attribute")
	}
	c.at("effect").oneOf(p.Effect, EffectAllow, EffectDeny)
	c.at("share_level").level(p.ShareLevel)
	c.at("allowed_share_levels").each(p.AllowedShareLevels, checker.level)
	c.at("allowed_subdomains").each(p.AllowedSubdomains, checker.subdomainPattern)
	c.at("run_as").runAsName(p.RunAs)
	c.at("limits").limits(p.Limits)
	c.at("prewarm").prewarm(p.Prewarm)
	if p.Denies() {
		if p.Pool != "" || p.FallbackPool != "" || p.Limits != nil || p.Prewarm != nil {
			c.at("effect").errorf("a policy that denies takes no pool, fallback_pool, limits or prewarm")
		}
		return c.done()
	}

	if p.Pool == "" {
		c.at("pool").errorf("name the engine pool that serves these sessions, or set effect to deny")
	} else {
		c.at("pool").name(p.Pool)
	}
	if p.FallbackPool != "" {
		c.at("fallback_pool").name(p.FallbackPool)
		if p.FallbackPool == p.Pool {
			c.at("fallback_pool").errorf("must differ from pool")
		}
	}
	if slices.Contains(p.Levels(), LevelServer) {
		c.at("share_level").warnf("at level SERVER all matching users run in one engine and can read whatever it can; use USER to keep them apart")
	}
	if p.Message != "" {
		c.at("message").warnf("is shown only when effect is deny")
	}
	if p.Prewarm != nil {
		c.at("prewarm").prewarmReach(p)
	}
	return c.done()
}

func (c checker) level(s string) { c.oneOf(s, LevelConnection, LevelUser, LevelGroup, LevelServer) }

func (c checker) subdomainPattern(s string) {
	if !IsName(strings.ReplaceAll(s, "*", "x")) {
		c.errorf("%q is not a subdomain: %s, and * as a wildcard", s, NameRule)
	}
}

func (c checker) limits(l *Limits) {
	if l == nil {
		return
	}
	c.at("max_engines_per_user").atLeast(l.MaxEnginesPerUser, 0)
	c.at("max_sessions_per_user").atLeast(l.MaxSessionsPerUser, 0)
	c.at("max_sessions_per_address").atLeast(l.MaxSessionsPerAddress, 0)
	c.at("max_sessions").atLeast(l.MaxSessions, 0)
	c.at("max_statements_per_user").atLeast(l.MaxStatementsPerUser, 0)
	c.at("max_statements_per_engine").atLeast(l.MaxStatementsPerEngine, 0)
	c.at("max_queued_statements").atLeast(l.MaxQueuedStatements, 0)
	c.at("session_idle_timeout").duration(l.SessionIdleTimeout)
	c.at("operation_idle_timeout").duration(l.OperationIdleTimeout)
	c.at("statement_timeout").duration(l.StatementTimeout)
	if l.MaxResultRows != nil && *l.MaxResultRows < 0 {
		c.at("max_result_rows").errorf("must be at least 0, not %d", *l.MaxResultRows)
	}
	c.at("max_result_bytes").size(l.MaxResultBytes)
}
