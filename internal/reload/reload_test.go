package reload

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFollowsTheFileAndKeepsTheLastGoodValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log, path := slog.New(slog.NewTextHandler(&out, nil)), filepath.Join(t.TempDir(), "number")
		parse := func(files [][]byte) (int, error) { return strconv.Atoi(string(files[0])) }
		write := func(text string) { require.NoError(t, os.WriteFile(path, []byte(text), 0o600)) }

		write("broken")
		_, err := Files(log, parse, path)
		require.ErrorContains(t, err, path)

		write("1")
		v, err := Files(log, parse, path)
		require.NoError(t, err)
		for _, step := range []struct {
			text string
			want int
		}{{"2", 2}, {"broken", 2}, {"broken", 2}, {"3", 3}} {
			write(step.text)
			time.Sleep(interval)
			assert.Equal(t, step.want, v.Get())
		}
		assert.Equal(t, 1, strings.Count(out.String(), "reload failed"))

		require.NoError(t, os.Remove(path))
		time.Sleep(interval)
		assert.Equal(t, 3, v.Get())
	})
}
