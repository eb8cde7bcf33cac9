package zookeeper

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The store itself is tested against real servers, in test/ha.

func TestSettings(t *testing.T) {
	log, password := slog.New(slog.DiscardHandler), filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(password, []byte("two words\r\n"), 0o600))
	e, err := Settings{Servers: []string{"a:1, b", "[::1]"}, Chroot: "x/y/", PasswordFile: password, AllowPlaintext: true}.resolve(log)
	require.NoError(t, err)
	assert.Equal(t, []string{"a:1", "b:2181", "[::1]:2181"}, e.servers)
	assert.Equal(t, []string{"/x/y", "kitsune:two words"}, []string{e.root, string(e.digest)})

	local := []string{"localhost"}
	for want, s := range map[string]Settings{
		"list the ensemble's servers": {},
		"a path belongs in chroot":    {Servers: []string{"a:2181/kitsune"}},
		"set password_file":           {Servers: []string{"a"}},
		"in the clear":                {Servers: []string{"a"}, PasswordFile: password},
		"no such file":                {Servers: local, PasswordFile: password + "s"},
		`chroot: "/"`:                 {Servers: local, Chroot: "/"},
		`chroot: "a/../b"`:            {Servers: local, Chroot: "a/../b"},
		"session_timeout":             {Servers: local, SessionTimeout: 5},
		"cert_file and key_file":      {Servers: local, TLS: &TLSSettings{CertFile: password}},
	} {
		_, err := s.resolve(log)
		assert.ErrorContains(t, err, want)
	}
}
