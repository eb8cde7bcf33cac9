package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

// keyringKey holds the ids of the keys of the node that started last, its signing key first.
const keyringKey = "keyring"

// checkKeyring refuses a node that could not check what the others sign, or they what it signs.
// Each step of a rotation passes.
func (g *Gateway) checkKeyring(ctx context.Context, keys *keyring.Keyring) error {
	mine := keys.IDs()
	value, err := store.Encode(mine)
	if err != nil || !g.shared {
		return err
	}
	for {
		theirs := mine
		entry, err := g.store.Get(ctx, keyringKey)
		if err == nil {
			theirs, err = store.Decode[[]string](entry)
		}
		switch {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return fmt.Errorf("compare the keyring with the other nodes': %w", err)
		case len(theirs) > 0 && !slices.Contains(mine, theirs[0]):
			return fmt.Errorf("the keyring %s differs from the other nodes': it lacks the key that they sign with, so replace it with a copy of theirs", g.settings.Keyring)
		case len(theirs) > 0 && !slices.Contains(theirs, mine[0]):
			return fmt.Errorf("the keyring %s differs from the other nodes': they lack its first key, so restart every node with that key in second place before it goes first", g.settings.Keyring)
		}
		if _, err = g.store.Commit(ctx, store.Op{Key: keyringKey, Value: value, Version: entry.Version}); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}
