package submit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Jars resolves a launch's Jars to the real paths of files, in order and each once. Every pattern
// must match, and no match may be, or lie in, one of the gateway's secrets, whatever links lead there.
func Jars(patterns, secrets []string) ([]string, error) {
	var jars []string
	for _, pattern := range patterns {
		matches, err := filepath.Glob(pattern)
		if err != nil || len(matches) == 0 {
			return nil, fmt.Errorf("no jar is at %s on the gateway's host", pattern)
		}
		for _, match := range matches {
			jar, err := resolveJar(match, secrets)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(jars, jar) {
				jars = append(jars, jar)
			}
		}
	}
	return jars, nil
}

func resolveJar(name string, secrets []string) (string, error) {
	jar, err := filepath.EvalSymlinks(name)
	if err != nil {
		return "", err
	}
	for _, secret := range secrets {
		if secret, err := filepath.EvalSymlinks(secret); err == nil && strings.HasPrefix(jar+"/", secret+"/") {
			return "", fmt.Errorf("%s would give engines the gateway's own secrets or data", name)
		}
	}
	switch info, err := os.Stat(jar); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file; for the jars in a directory write %s", name, filepath.Join(name, "*.jar"))
	case strings.ContainsRune(jar, os.PathListSeparator):
		return "", fmt.Errorf("%s cannot be on a class path, as its name holds %q", jar, os.PathListSeparator)
	}
	if err := checkArchive(jar); err != nil {
		return "", fmt.Errorf("%s is not a readable jar: %w", name, err)
	}
	return jar, nil
}

// checkArchive looks for the record that ends a zip file, which a download that broke off lacks.
// Reading the directory before it would take more than 100 MB for the AWS SDK.
func checkArchive(path string) error {
	const longestEnd = 22 + 1<<16
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, _ = file.Seek(-longestEnd, io.SeekEnd) // A shorter file is read from its start.
	end, err := io.ReadAll(file)
	if err == nil && !bytes.Contains(end, []byte("PK\x05\x06")) {
		err = errors.New("it is not a whole zip file")
	}
	return err
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// JarNames gives jars distinct names, fit for a URL or a shell, for when they travel to one directory.
func JarNames(jars []string) []string {
	names := make([]string, len(jars))
	for i, jar := range jars {
		names[i] = fmt.Sprintf("kitsune-%d-%s", i, unsafeInName.ReplaceAllString(filepath.Base(jar), "_"))
	}
	return names
}

// AfterSpark is the environment that puts entries on the class path after Spark's jars, so
// that a library which they bundle never replaces Spark's own copy.
func AfterSpark(entries []string) []string {
	if len(entries) == 0 {
		return nil // an empty entry would stand for the working directory
	}
	return []string{"SPARK_DIST_CLASSPATH=" + strings.Join(entries, string(os.PathListSeparator))}
}

// WriteFiles writes files that only this OS user can read into dir, which it makes if need be.
func WriteFiles(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if name != filepath.Base(name) {
			return fmt.Errorf("%q is not a plain file name", name)
		}
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
