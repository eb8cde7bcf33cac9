// Package auth establishes who a client is and which groups they are in. It does not decide what
// they may do.
package auth

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
)

// Principal is a client as its transport authenticated it.
type Principal struct {
	Name    string   // short name
	Groups  []string // groups that the credential itself vouches for
	Address netip.Addr
	// PerRequest is set where each request is authenticated, so that sessions outlive connections.
	PerRequest bool
}

// Directory knows users' groups. An unknown user has none; an error means that the answer is
// unknown, and callers refuse rather than go on without it.
type Directory interface {
	Groups(ctx context.Context, user string) ([]string, error)
}

// Identity is who a session acts as, and who opened it.
type Identity struct {
	User                string // effective user
	Groups              []string
	Authenticated       string // differs from User under impersonation
	AuthenticatedGroups []string
	Address             netip.Addr
}

// Identify looks up the groups of a principal and of the user that it asks to act as, if any.
// Whether it may act as that user is for the policy to say.
func Identify(ctx context.Context, dir Directory, p Principal, actAs string) (Identity, error) {
	groups, err := dir.Groups(ctx, p.Name)
	if err != nil {
		return Identity{}, fmt.Errorf("look up the groups of %q: %w", p.Name, err)
	}
	groups = slices.Concat(p.Groups, groups)
	id := Identity{User: p.Name, Groups: groups, Authenticated: p.Name, AuthenticatedGroups: groups, Address: p.Address}
	if actAs == "" || actAs == p.Name {
		return id, nil
	}
	id.User = actAs
	if id.Groups, err = dir.Groups(ctx, actAs); err != nil {
		return Identity{}, fmt.Errorf("look up the groups of %q: %w", actAs, err)
	}
	return id, nil
}
