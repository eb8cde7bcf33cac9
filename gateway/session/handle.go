package session

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

// Handle names a session or an operation to its client. The ID begins with the id of the engine
// that it was first placed on, and a tag of the node that made it. The Secret is the keyring's signature over the ID and the user who
// opened it.
type Handle struct{ ID, Secret [16]byte }

// What a handle is signed for, so that one kind never passes for the other.
const (
	sessionHandle   = "session handle"
	operationHandle = "operation handle"
)

func (m *Manager) newHandle(kind, engineID, user string) Handle {
	var id [16]byte
	prefix, _ := hex.DecodeString(engineID)
	tag := nodeTag(m.Engines.Node)
	rand.Read(id[copy(id[:], append(prefix, tag[:]...)):])
	return m.sign(kind, id, user)
}

func (m *Manager) sign(kind string, id [16]byte, user string) Handle {
	return Handle{ID: id, Secret: [16]byte(m.Keyring.Sign(kind, append(id[:], user...)))}
}

func (m *Manager) signed(kind string, h Handle, user string) bool {
	return m.Keyring.Verify(kind, append(h.ID[:], user...), h.Secret[:])
}

// String is the handle's public part.
func (h Handle) String() string { return hex.EncodeToString(h.ID[:]) }

// opens checks a presented handle against this node's. It trusts the secret alone where the
// transport carries no name. The two differ if the keyring rotated before the session moved here.
func (m *Manager) opens(kind string, own, presented Handle, s *Session, p auth.Principal) bool {
	owner := s.identity.Authenticated
	return (p.Name == "" || p.Name == owner) &&
		(subtle.ConstantTimeCompare(own.Secret[:], presented.Secret[:]) == 1 || m.signed(kind, presented, owner))
}

// usage is when a client last used something. A call that is still blocked counts as use.
type usage struct {
	last    atomic.Int64
	waiting atomic.Int32
}

func (u *usage) touch()          { u.last.Store(time.Now().UnixNano()) }
func (u *usage) time() time.Time { return time.Unix(0, u.last.Load()) }

// idle reports whether there has been no use for a limit, which is never if that is 0.
func (u *usage) idle(limit time.Duration) bool {
	return limit > 0 && u.waiting.Load() == 0 && time.Since(u.time()) >= limit
}
