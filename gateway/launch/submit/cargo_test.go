package submit_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
)

var emptyJar = append([]byte("PK\x05\x06"), make([]byte, 18)...)

func TestJarsAreRealArchivesOutsideTheSecrets(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	at := func(path string) string { return filepath.Join(root, path) }
	require.NoError(t, submit.WriteFiles(at("lib"), map[string][]byte{"b.jar": emptyJar, "a.jar": emptyJar, "page.html": []byte("404")}))
	require.NoError(t, submit.WriteFiles(at("data"), map[string][]byte{"backup.zip": emptyJar}))
	require.NoError(t, os.Symlink(at("data/backup.zip"), at("link.jar")))
	secrets := []string{at("data")}

	jars, err := submit.Jars([]string{at("lib/b.jar"), at("lib/*.jar")}, secrets)
	require.NoError(t, err)
	assert.Equal(t, []string{at("lib/b.jar"), at("lib/a.jar")}, jars)

	for pattern, want := range map[string]string{
		"lib/c*.jar": "no jar is at", "lib": "lib/*.jar", "lib/page.html": "not a readable jar", "link.jar": "the gateway's own secrets",
	} {
		_, err := submit.Jars([]string{at(pattern)}, secrets)
		assert.ErrorContains(t, err, want)
	}
}

func TestJarsOfOneNameTravelUnderDifferentOnes(t *testing.T) {
	assert.Equal(t, []string{"kitsune-0-my_x_.jar", "kitsune-1-my_x_.jar"}, submit.JarNames([]string{"/a/my x#.jar", "/b/my x,.jar"}))
}

func TestAFileCannotLeaveItsDirectory(t *testing.T) {
	assert.ErrorContains(t, submit.WriteFiles(t.TempDir(), map[string][]byte{"../x": nil}), "not a plain file name")
}
