//go:build linux

package yarn

import (
	"context"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// failover makes the later steps launch and kill through the other ResourceManager.
func (s *suite) failover(ctx context.Context, t *testing.T) {
	active, err := s.ActiveResourceManager(ctx)
	require.NoError(t, err)
	s.beeline(ctx, t, "bob", "", "SELECT 1")
	before := s.only(ctx, t, "bob")
	require.NoError(t, s.Kill(ctx, active))
	assert.Equal(t, []string{"1"}, s.beeline(ctx, t, "bob", "", "SELECT 1"), "queries need no ResourceManager")
	eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, s.applications(ctx, c, func(a application) bool { return a.ID == before.ID && a.State == "RUNNING" }))
	})
	require.NoError(t, s.Revive(ctx, active))
}

// sleeper submits an application that only holds a tag, and that the gateway is allowed to kill.
func (s *suite) sleeper(ctx context.Context, t *testing.T, name, deployment string) {
	t.Helper()
	var issued struct {
		ID string `json:"application-id"`
	}
	require.NoError(t, s.PostYARN(ctx, "/apps/new-application", "{}", &issued))
	require.NoError(t, s.PostYARN(ctx, "/apps", fmt.Sprintf(`{"application-id": %q, "application-name": %q, "queue": "default",
		"resource": {"memory": 128, "vCores": 1}, "application-tags": {"tag": [%q, %q]}, "am-container-spec": {"commands": {"command": "sleep 120"},
		"application-acls": {"entry": [{"key": "MODIFY_APP", "value": "kitsune"}, {"key": "VIEW_APP", "value": "kitsune"}]}}, "max-app-attempts": 1}`,
		issued.ID, name, deployment, deployment+":0123456789ab"), nil))
}

func (s *suite) restart(ctx context.Context, t *testing.T) {
	s.beeline(ctx, t, "bob", "", "SELECT 1")
	before := s.only(ctx, t, "bob")
	deployment := regexp.MustCompile(`kitsune:\w+`).FindString(before.ApplicationTags)
	s.sleeper(ctx, t, "stray", deployment)
	s.sleeper(ctx, t, "neighbour", "kitsune:other")

	require.NoError(t, s.Kill(ctx, "gateway"))
	require.NoError(t, s.Revive(ctx, "gateway"))
	assert.Equal(t, []string{"bob"}, s.beeline(ctx, t, "bob", "", "SELECT current_user()"))
	assert.Equal(t, before.ID, s.only(ctx, t, "bob").ID)
	assert.Equal(t, "KILLED", s.awaitEnd(ctx, t, func(a application) bool { return a.Name == "stray" })[0].State)
	assert.Equal(t, "neighbour", s.only(ctx, t, "admin").Name)
}

func engines(a application) bool { return a.User != "admin" }

func (s *suite) destroy(ctx context.Context, t *testing.T) {
	s.beeline(ctx, t, "bob", "", "SELECT 1")
	s.only(ctx, t, "bob")
	s.terraform(ctx, t, "destroy", "-auto-approve")
	s.awaitEnd(ctx, t, engines)
}

func (s *suite) gatewayDeath(ctx context.Context, t *testing.T) {
	s.terraform(ctx, t, "apply", "-auto-approve")
	s.beeline(ctx, t, "bob", "", "SELECT 1")
	s.only(ctx, t, "bob")
	require.NoError(t, s.Kill(ctx, "gateway"))
	s.awaitEnd(ctx, t, engines)
}
