package api

// RouteRequest describes a client for /v1/route.
type RouteRequest struct {
	User            string   `json:"user" doc:"User who logs in."`
	Groups          []string `json:"groups,omitzero" doc:"Groups of that user. Omitted: the gateway looks them up."`
	ProxyUserGroups []string `json:"proxy_user_groups,omitzero" doc:"Groups of the user that the URL asks to act as. Omitted: the gateway looks them up."`
	Address         string   `json:"address,omitzero" doc:"IP address of the client. Omitted: no rule with client_cidrs matches."`
	URL             string   `json:"url,omitzero" doc:"JDBC URL that the client connects with. Only its database, settings and variables count."`
}

// Route is what a client would get, and why.
type Route struct {
	Allowed       bool              `json:"allowed" doc:"Whether the session would open."`
	Refusal       string            `json:"refusal,omitzero" doc:"What a refused client is told."`
	EffectiveUser string            `json:"effective_user,omitzero" doc:"User that the session acts as."`
	Policy        string            `json:"policy,omitzero" doc:"Share policy that admits the session."`
	Pool          string            `json:"pool,omitzero" doc:"Engine pool that serves it."`
	FallbackPool  string            `json:"fallback_pool,omitzero" doc:"Pool that serves it if the first cannot."`
	Cluster       string            `json:"cluster,omitzero" doc:"Cluster that its engine runs on."`
	Runtime       string            `json:"runtime,omitzero" doc:"Spark runtime of its engine."`
	ShareLevel    string            `json:"share_level,omitzero" doc:"How widely its engine is shared."`
	Owner         string            `json:"owner,omitzero" doc:"User or group that owns its engine."`
	Subdomain     string            `json:"subdomain,omitzero" doc:"Subdomain of its engine."`
	Queue         string            `json:"queue,omitzero" doc:"Queue that its engine runs in."`
	Database      string            `json:"database,omitzero" doc:"Database that it starts in."`
	AllowCode     bool              `json:"allow_code" doc:"Whether its statements may load or run code."`
	EngineConf    map[string]string `json:"engine_conf,omitzero" doc:"Spark settings that its engine is launched with, without secrets."`
	Settings      map[string]string `json:"settings,omitzero" doc:"Spark settings that the session starts with."`
	Notes         []string          `json:"notes,omitzero" doc:"What the client's log would say, such as settings that are ignored."`
	Rules         []RouteRule       `json:"rules,omitzero" doc:"The rules that were considered, in order."`
}

// RouteRule says what one rule made of a client.
type RouteRule struct {
	Kind    Kind   `json:"kind" doc:"Type of the rule."`
	Name    string `json:"name" doc:"Name of the rule."`
	Matched bool   `json:"matched" doc:"Whether it applies to the client."`
	Reason  string `json:"reason" doc:"Why."`
}
