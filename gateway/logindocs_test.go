package gateway

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualsLoginExamplesLoad(t *testing.T) {
	for _, page := range []string{"authentication.md", "listeners.md"} {
		text, err := os.ReadFile(filepath.Join("..", "docs", page))
		require.NoError(t, err)
		examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(text, -1)
		require.NotEmpty(t, examples)
		for _, example := range examples {
			path := filepath.Join(t.TempDir(), "kitsune.yaml")
			require.NoError(t, os.WriteFile(path, example[1], 0o600))
			_, err := LoadSettings(path)
			assert.NoError(t, err, "%s:\n%s", page, example[1])
		}
	}
}
