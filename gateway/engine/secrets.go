package engine

import (
	"encoding/json"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
)

// sealSecrets is for an engine's record. Its pool may have others by the time it stops, and another
// node may be the one that sees it.
func (m *Manager) sealSecrets(id string, launch policy.Launch) []byte {
	secrets := launch.Secrets()
	if len(secrets) == 0 {
		return nil
	}
	plain, _ := json.Marshal(secrets) // they are strings
	return m.Keyring.Seal(enginePrefix+id, plain)
}

// scrub hides an engine's secrets in what its cluster says of it.
func (m *Manager) scrub(r record, text string) string {
	if r.Secrets == nil {
		return text
	}
	var secrets []string
	plain, err := m.Keyring.Unseal(enginePrefix+r.ID, r.Secrets)
	if err != nil || json.Unmarshal(plain, &secrets) != nil {
		return "its cluster's reason is withheld, as it may quote a secret that this node's keyring cannot open"
	}
	return policy.Scrub(text, secrets)
}

// scrubLog is for what spark-submit or the JVM wrote before the agent, which hides the rest, was running.
func (m *Manager) scrubLog(e *engine, launch policy.Launch) {
	if m.Logs != "" && len(launch.Secrets()) > 0 {
		m.warn("cannot hide the secrets in an engine's log", m.Logs.Rewrite(e.id, launch.Scrub), "engine", e.id)
	}
}

// scrubbed is an error with its secrets hidden, and of the same kind.
type scrubbed struct {
	error
	launch policy.Launch
}

func (s scrubbed) Error() string { return s.launch.Scrub(s.error.Error()) }
func (s scrubbed) Unwrap() error { return s.error }
