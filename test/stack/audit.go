package stack

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// AuditLog returns the current file of the gateway's audit log.
func (g *Gateway) AuditLog() []byte {
	text, _ := os.ReadFile(filepath.Join(g.DataDir, "logs", "audit", "audit.jsonl"))
	return text
}

// Audited waits for a record of an event whose line matches a pattern, and returns the first.
func (g *Gateway) Audited(t testing.TB, event, pattern string) (record map[string]any) {
	t.Helper()
	matches := regexp.MustCompile(pattern).Match
	require.Eventually(t, func() bool {
		for line := range bytes.Lines(g.AuditLog()) {
			if bytes.Contains(line, []byte(`"event":"`+event+`"`)) && matches(line) {
				return json.Unmarshal(line, &record) == nil
			}
		}
		return false
	}, 15*time.Second, 20*time.Millisecond, "no %s record matches %s", event, pattern)
	return record
}
