package session

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
)

// Handle names a session or an operation to its client. The ID begins with the id of the engine
// that it was first placed on. The Secret is the keyring's signature over the ID and the user who
// opened it.
type Handle struct{ ID, Secret [16]byte }

// What a handle is signed for, so that one kind never passes for the other.
const (
	sessionHandle   = "session handle"
	operationHandle = "operation handle"
)

func (m *Manager) newHandle(kind, engineID, user string) Handle {
	var h Handle
	prefix, _ := hex.DecodeString(engineID)
	copy(h.ID[:engine.IDBytes], prefix)
	rand.Read(h.ID[engine.IDBytes:])
	copy(h.Secret[:], m.Keyring.Sign(kind, append(h.ID[:], user...)))
	return h
}

// String is the handle's public part.
func (h Handle) String() string { return hex.EncodeToString(h.ID[:]) }

func (h Handle) opens(presented Handle) bool {
	return subtle.ConstantTimeCompare(h.Secret[:], presented.Secret[:]) == 1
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
