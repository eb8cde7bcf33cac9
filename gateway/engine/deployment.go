package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

const (
	deploymentKey    = "deployment"
	deploymentLength = 12
)

// Deployment returns the id of the gateways that share a store. Launchers mark engines with it, so
// that the reaper leaves another deployment's alone on a cluster that both use.
func Deployment(ctx context.Context, s store.Store) (string, error) {
	value, err := store.Encode(strings.ToLower(rand.Text()[:deploymentLength]))
	if err == nil {
		_, err = s.Commit(ctx, store.Op{Key: deploymentKey, Value: value})
	}
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return "", fmt.Errorf("name this deployment: %w", err)
	}
	entry, err := s.Get(ctx, deploymentKey)
	if err != nil {
		return "", fmt.Errorf("read this deployment's name: %w", err)
	}
	return store.Decode[string](entry)
}
