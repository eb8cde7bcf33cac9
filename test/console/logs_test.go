package console_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func TestAJSONLogKeepsNamesAsText(t *testing.T) {
	g := stack.Start(t, stack.Options{NoSpark: true, Config: "log_format: JSON"})
	const user = `ali"ce\`
	assert.Contains(t, failing(t, g, "sql", "-u", user, "SELECT 1"), "[layer: policy]")
	require.NoError(t, g.Terminate())
	byMessage := map[any]fields{}
	for line := range strings.Lines(g.Log()) {
		var record fields
		require.NoError(t, json.Unmarshal([]byte(line), &record), line)
		byMessage[record["msg"]] = record
	}
	assert.Subset(t, byMessage["session refused"], fields{"level": "INFO", "user": user, "client": "127.0.0.1"})
	assert.Contains(t, byMessage["session refused"]["reason"], "no share policy")
}
