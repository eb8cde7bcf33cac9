// Package sessiontest builds a session manager over an in-memory cluster, for unit tests.
package sessiontest

import (
	"log/slog"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Everyone gives each user an engine of their own.
func Everyone() api.Config {
	return api.Config{
		EnginePools:   []api.EnginePool{{Name: "pool"}},
		SharePolicies: []api.SharePolicy{{Name: "everyone", Pool: "pool"}},
	}
}

// Manager starts the session manager of one more gateway node, which may have a peer address.
func Manager(t enginetest.T, c *enginetest.Cluster, peerAddress ...string) *session.Manager {
	m := session.Start(session.Options{
		Snapshot: c.Snapshot, Directory: c.Directory, Engines: c.Manager(peerAddress...), Keyring: c.Keyring, Shared: c.Store,
		SparkVersions: map[string]string{"default": enginetest.SparkVersion}, Log: slog.New(slog.DiscardHandler),
	})
	t.Cleanup(m.Close)
	return m
}
