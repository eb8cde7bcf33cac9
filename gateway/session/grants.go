package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// maxSet bounds the memory that a session can take with SET.
const maxSet = 1000

// grants is what the policy lets one session do, and what the session has set under it. It is
// decided again whenever the policy or the user's groups have changed.
type grants struct {
	principal auth.Principal
	config    map[string]string
	connect   bool // whether the client speaks Spark Connect
	request   policy.Request

	mu        sync.Mutex
	snapshot  *policy.Snapshot
	identity  auth.Identity
	placement *policy.Placement
	refusal   error
	claim     *policy.Claim // of its engine, once it has one
	changes
}

// changes is what a session has set.
type changes struct {
	Initial   map[string]string `json:"initial,omitempty"` // the settings that the engine's RESET returns to
	Set       map[string]string `json:"set,omitempty"`     // by SET since then
	Revoked   map[string]bool   `json:"revoked,omitempty"` // set once, and no longer granted
	Variables map[string]string `json:"variables,omitempty"`
	Options   map[string]string `json:"options,omitempty"`
}

// decide returns why the session may not go on, if it may not.
func (g *grants) decide(ctx context.Context, snapshot *policy.Snapshot, directory auth.Directory) error {
	id, err := auth.Identify(ctx, directory, g.principal, g.request.ProxyUser)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if snapshot == g.snapshot && slices.Equal(id.Groups, g.identity.Groups) && slices.Equal(id.AuthenticatedGroups, g.identity.AuthenticatedGroups) {
		return g.refusal
	}
	g.snapshot, g.identity = snapshot, id
	p, err := snapshot.Decide(id, g.request)
	if err == nil {
		err = g.adopt(p)
	}
	g.refusal = err
	return err
}

func (g *grants) adopt(p *policy.Placement) error {
	if g.placement == nil {
		g.Variables, g.Options = maps.Clone(p.Variables), maps.Clone(p.Options)
	}
	if g.claim == nil {
		g.placement = p
		return nil
	}
	held := onClaim(p, *g.claim)
	if held == nil {
		return fmt.Errorf("share policy %q now gives %q an engine other than this session's: connect again", p.Policy, g.identity.User)
	}
	for key, value := range g.placement.Settings {
		if _, overridden := g.Set[key]; !overridden && held.Settings[key] != value {
			put(&g.Revoked, key, true)
		}
	}
	for key, value := range g.Set {
		if c, err := held.Set(key, value); err != nil || c.Kind != policy.Setting || c.Value != value {
			put(&g.Revoked, key, true)
			delete(g.Set, key)
		}
	}
	g.placement = held
	return nil
}

// onClaim returns the placement or its fallback, whichever still admits the user to an engine with
// this claim. A changed queue or launch setting moves only new sessions.
func onClaim(p *policy.Placement, c policy.Claim) *policy.Placement {
	for ; p != nil; p = p.OnFallback() {
		if want := p.Engine.Claim; want.Pool == c.Pool && want.Level == c.Level && want.Owner == c.Owner {
			return p
		}
	}
	return nil
}

// settle binds the session to the engine that it got, and returns the placement to open it with.
func (g *grants) settle(c policy.Claim) *policy.Placement {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.claim = &c
	if held := onClaim(g.placement, c); held != nil {
		g.placement = held
	} else {
		g.snapshot = nil // the policy moved on during the launch, so the next statement is decided anew
	}
	g.Initial = g.placement.Settings
	return g.placement
}

// restore continues from another node's record, under the policy as it is now.
func (g *grants) restore(recorded changes, c policy.Claim) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now, then := g.placement, *g.placement
	then.Settings = recorded.Initial
	g.claim, g.changes, g.placement = &c, recorded, &then
	g.refusal = g.adopt(now)
}

func (g *grants) current() *policy.Placement {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.placement
}

func (g *grants) option(key string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.Options[key]
}

// prepare turns a client's statement into the engine's. Notes on ignored keys go to log.
func (g *grants) prepare(s Statement, log func(string)) (out spark.Statement, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.placement
	out = spark.Statement{Call: s.Call, Args: s.Args, Request: s.Request, AllowCode: p.AllowCode, MaxRows: p.Limits.MaxResultRows}
	var variables map[string]string
	for key, value := range s.Overlay {
		c, err := p.Set(key, value)
		if err != nil {
			return out, err
		}
		log(c.Note)
		switch c.Kind {
		case policy.Setting:
			put(&out.Overlay, c.Key, c.Value)
		case policy.Variable:
			put(&variables, c.Key, c.Value)
		case policy.Option, policy.Ignored:
		}
	}
	// These go with every statement, so that no failed or reordered one can lose them.
	out.Reset, out.Settings = slices.Collect(maps.Keys(g.Revoked)), maps.Clone(p.Fixed)
	for key := range g.Revoked {
		if value, ok := p.Settings[key]; ok {
			put(&out.Settings, key, value)
		}
	}
	out.SQL, err = substitute(s.SQL, variables, g.Variables, g.Set, p.Settings)
	return out, err
}

// answer holds a SET or RESET, wherever the engine found it, to the allowlists.
func (g *grants) answer(q spark.Question, log func(string)) spark.Answer {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case q.Verb == spark.Get:
		return g.show(q.Key)
	case q.Verb == spark.Reset && q.Key == "":
		return g.resetAll()
	}
	check := func() (policy.Change, error) { return g.placement.Set(q.Key, q.Value) }
	if q.Verb == spark.Reset {
		check = func() (policy.Change, error) { return g.placement.Reset(q.Key) }
	}
	c, err := check()
	if err != nil {
		return spark.Answer{Refusal: err.Error()}
	}
	log(c.Note)
	target := map[policy.ChangeKind]*map[string]string{policy.Setting: &g.Set, policy.Variable: &g.Variables, policy.Option: &g.Options}[c.Kind]
	switch {
	case target == nil:
	case q.Verb == spark.Set && len(*target) >= maxSet && (*target)[c.Key] == "":
		return spark.Answer{Refusal: fmt.Sprintf("the session already has %d variables or settings: RESET some", maxSet)}
	case q.Verb == spark.Set:
		put(target, c.Key, c.Value)
		delete(g.Revoked, c.Key)
	default:
		delete(*target, c.Key)
		if c.Kind == policy.Setting && g.Initial[c.Key] != g.placement.Settings[c.Key] {
			put(&g.Revoked, c.Key, true)
			return spark.Answer{Key: c.Key}
		}
	}
	return spark.Answer{Apply: c.Kind == policy.Setting, Key: c.Key, Value: c.Value}
}

// show answers SET key from the gateway if it holds the key, and otherwise leaves it to Spark.
func (g *grants) show(key string) spark.Answer {
	if value, ok := lookup(strings.TrimPrefix(key, "hivevar:"), g.Variables, g.Options); ok {
		return spark.Answer{Key: key, Value: value}
	}
	return spark.Answer{Apply: true, Key: key}
}

func (g *grants) resetAll() spark.Answer {
	if !maps.Equal(g.Initial, g.placement.Settings) {
		return spark.Answer{Refusal: "RESET would bring back settings that the config allowlists have changed since this session began: reset keys one by one, or connect again"}
	}
	g.Set, g.Variables = nil, maps.Clone(g.placement.Variables)
	return spark.Answer{Apply: true}
}

// put writes to a map that most sessions never need.
func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
