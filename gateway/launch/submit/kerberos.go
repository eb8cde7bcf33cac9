package submit

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
)

// WithKrb5Conf returns a launch's files with the krb5.conf at path appended to the launch's own, if
// it has one. Java merges sections of the same name, and the first entry of a name wins.
func WithKrb5Conf(files map[string][]byte, path string) (map[string][]byte, error) {
	own, ok := files[policy.Krb5File]
	if !ok {
		return files, nil
	}
	text, err := readKrb5Conf(path, map[string]bool{})
	if err != nil {
		return nil, fmt.Errorf("merge Kafka's realms with the cluster's: %w", err)
	}
	files = maps.Clone(files)
	files[policy.Krb5File] = slices.Concat(own, []byte(text))
	return files, nil
}

var (
	krb5Include = regexp.MustCompile(`^(include|includedir)\s+(.*)$`)
	// includedir reads only such files.
	krb5Included = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
)

// readKrb5Conf puts included files in place, since the engine's host may not have them. Text before
// a file's first section is a comment, and would be a syntax error after another file's.
func readKrb5Conf(path string, seen map[string]bool) (string, error) {
	if seen[path] {
		return "", nil
	}
	seen[path] = true
	raw, err := os.ReadFile(path)
	var text strings.Builder
	section := ""
	for line := range strings.Lines(string(raw)) {
		line = strings.TrimSpace(line)
		if m := krb5Include.FindStringSubmatch(line); m != nil {
			included, includeErr := readIncluded(m[2], m[1] == "includedir", seen)
			err = errors.Join(err, includeErr)
			text.WriteString(included)
			line = section
		} else if strings.HasPrefix(line, "[") {
			section = line
		}
		if section != "" {
			text.WriteString(line + "\n")
		}
	}
	return text.String(), err
}

func readIncluded(path string, isDir bool, seen map[string]bool) (string, error) {
	if !isDir {
		return readKrb5Conf(path, seen)
	}
	entries, err := os.ReadDir(path)
	var text strings.Builder
	for _, entry := range entries {
		if !entry.IsDir() && krb5Included.MatchString(entry.Name()) {
			more, readErr := readKrb5Conf(filepath.Join(path, entry.Name()), seen)
			err = errors.Join(err, readErr)
			text.WriteString(more)
		}
	}
	return text.String(), err
}
