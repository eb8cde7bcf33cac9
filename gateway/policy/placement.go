package policy

import (
	"errors"
	"fmt"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

// Placement is the decision for one session. It does not change once made.
type Placement struct {
	Policy   string
	Group    string // the session's group, if it has one
	Engine   Engine
	Fallback *Engine // to use if Engine's pool is full or failing; see OnFallback

	Catalog, Database, Name string

	Settings  map[string]string // session-level Spark settings to start with, Fixed included
	Fixed     map[string]string // those that a bare RESET must leave standing
	Variables map[string]string // for ${name} in statements; they never reach Spark's configuration
	Options   map[string]string // keys that the gateway reads, such as kyuubi.operation.result.format
	AllowCode bool
	Limits    Limits
	Notes     []string // for the client's log

	grants   grants
	fallback *Placement
}

// OnFallback returns the placement that holds once the session uses Fallback, or nil if there is
// none. It can differ in more than the engine, because allowlists may match on the pool.
func (p *Placement) OnFallback() *Placement { return p.fallback }

// ChangeKind says where a SET or RESET takes effect.
type ChangeKind int

// The kinds of change.
const (
	Setting  ChangeKind = iota // in Spark's session
	Variable                   // in the session's substitution variables
	Option                     // in the gateway
	Ignored                    // nowhere
)

// Change is an admitted SET or RESET. Key and Value replace what the client wrote.
type Change struct {
	Kind       ChangeKind
	Key, Value string
	Note       string // for the client's log; may be empty
}

var errOnlyAtConnect = errors.New("it takes effect only when a session opens; put it in the JDBC URL")

// Set checks a SET statement or an entry of a statement's overlay.
func (p *Placement) Set(key, value string) (Change, error) {
	e, err := parseEntry(key, value)
	if err != nil {
		return Change{}, err
	}
	if e.class == classPlacement && e.key == sparkconf.Queue && e.value == p.Engine.Claim.Queue {
		return Change{Kind: Ignored, Key: e.key, Value: e.value}, nil
	}
	if e.class != classSetting {
		return p.outsideSpark(e)
	}
	admitted, by, err := p.grants.admit(e.key, e.value)
	switch {
	case err != nil:
		return p.violated(e, by, err)
	case !sparkconf.AtLaunch(e.key):
		return Change{Kind: Setting, Key: e.key, Value: admitted}, nil
	case admitted == p.Engine.Launch.Conf[e.key]:
		return Change{Kind: Ignored, Key: e.key, Value: admitted}, nil
	}
	return p.violated(e, by, errOnlyAtConnect)
}

// Reset checks a RESET of one key. That of a fixed value is Ignored, so the value stands.
func (p *Placement) Reset(key string) (Change, error) {
	e, err := parseKey(key)
	if err != nil {
		return Change{}, err
	}
	if e.class != classSetting {
		return p.outsideSpark(e)
	}
	by, r, err := p.grants.ruleFor(e.key)
	switch {
	case err != nil:
		return p.violated(e, by, err)
	case r.Fixed != nil:
		return Change{Kind: Ignored, Key: e.key, Value: *r.Fixed, Note: fmt.Sprintf("%s stays %q: %s fixes it", e.key, *r.Fixed, by.ref)}, nil
	case sparkconf.AtLaunch(e.key):
		return p.violated(e, by, errOnlyAtConnect)
	}
	return Change{Kind: Setting, Key: e.key}, nil
}

func (p *Placement) outsideSpark(e entry) (Change, error) {
	change := Change{Kind: Ignored, Key: e.key, Value: e.value}
	switch e.class {
	case classPlacement:
		return p.violated(e, nil, errOnlyAtConnect)
	case classVariable:
		change.Kind = Variable
	case classOption:
		change.Kind = Option
	case classInert, classSetting:
	}
	return change, nil
}

func (p *Placement) violated(e entry, by *allowlist, reason error) (Change, error) {
	note, err := p.grants.violation(e.key, by, reason)
	if err != nil {
		return Change{}, err
	}
	return Change{Kind: Ignored, Key: e.key, Note: note}, nil
}
