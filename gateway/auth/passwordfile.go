package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/semaphore"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/reload"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/textfile"
)

// passwordFile checks passwords against lines of user:hash, as `htpasswd -B` writes them.
type passwordFile struct {
	current *reload.Value[passwordHashes]
	cores   *semaphore.Weighted // keeps a flood of logins from taking every core from queries
}

type passwordHashes struct {
	byUser map[string][]byte
	decoy  []byte // the costliest, so that an unknown user is no quicker to refuse than a known one
}

func openPasswordFile(path string, log *slog.Logger) (*passwordFile, error) {
	current, err := reload.Files(log, parsePasswordFile, path)
	return &passwordFile{current: current, cores: semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/2)))}, err
}

func parsePasswordFile(files [][]byte) (passwordHashes, error) {
	hashes := passwordHashes{byUser: map[string][]byte{}}
	highest := 0
	for number, line := range textfile.Lines(files[0]) {
		user, hash, _ := strings.Cut(line, ":")
		cost, err := bcrypt.Cost([]byte(hash))
		if err != nil || CheckName(user) != nil {
			return hashes, fmt.Errorf("line %d is not a user, a colon and a bcrypt hash: make one with `htpasswd -nB USER`", number)
		}
		if hashes.byUser[user] != nil {
			return hashes, fmt.Errorf("line %d repeats the user %q", number, user)
		}
		hashes.byUser[user] = []byte(hash)
		if cost > highest {
			highest, hashes.decoy = cost, []byte(hash)
		}
	}
	return hashes, nil
}

func (f *passwordFile) checkPassword(ctx context.Context, user, password string) (string, error) {
	if err := f.cores.Acquire(ctx, 1); err != nil {
		return "", outageError{fmt.Errorf("wait for a turn to check the password: %w", err)}
	}
	defer f.cores.Release(1)
	hashes := f.current.Get()
	hash, known := hashes.byUser[user]
	if !known {
		_ = bcrypt.CompareHashAndPassword(hashes.decoy, []byte(password))
		return "", errUnknownUser
	}
	if bcrypt.CompareHashAndPassword(hash, []byte(password)) != nil {
		return "", errors.New("wrong password")
	}
	return user, nil
}
