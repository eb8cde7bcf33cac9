package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Launch is everything that is fixed when an engine starts.
type Launch struct {
	Cluster, Runtime string
	RunAs, Queue     string            // only where the cluster fixes them; RunAs is empty for an engine that no session can claim
	Conf             map[string]string // may hold secrets: never store or log it, use Redacted
	InitSQL          []string

	// Jars are files of the gateway's host, or patterns for them, that follow Spark's own jars on
	// the class path of the driver and the executors.
	Jars []string
	// Files appear in the working directory of the driver and the executors, and on their class
	// path. So a file's name is also its path in Conf and in other files. They may hold secrets.
	Files map[string][]byte

	secrets       map[string]bool // keys of Conf
	secretVersion int
	secretFiles   map[string]bool
	hidden        []string // secrets that are not the whole value of a setting
	versions      []string // of the secrets that other resources bring
}

// Fingerprint is equal for launches that give interchangeable engines. Secrets count by their
// version and not their values, so it is safe to show. Jars count by name.
func (l Launch) Fingerprint() string {
	fields := append([]string{l.Cluster, l.Runtime, l.RunAs, l.Queue, strconv.Itoa(l.secretVersion)}, l.InitSQL...)
	// A NUL, with which no statement starts, keeps these apart from the init SQL.
	for _, jar := range l.Jars {
		fields = append(fields, "\x00jar "+jar)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Files)) {
		content := l.Files[name]
		if l.secretFiles[name] {
			content = nil
		}
		fields = append(fields, fmt.Sprintf("\x00file %s %x", name, sha256.Sum256(content)))
	}
	for _, version := range l.versions {
		fields = append(fields, "\x00version "+version)
	}
	return digest(l.Redacted(), fields)
}

// Redacted returns Conf with the values of secrets hidden.
func (l Launch) Redacted() map[string]string {
	if len(l.secrets) == 0 {
		return l.Conf
	}
	conf := maps.Clone(l.Conf)
	for key := range l.secrets {
		conf[key] = hiddenSecret
	}
	return conf
}

func digest(conf map[string]string, fields []string) string {
	text := strconv.AppendInt(nil, int64(len(conf)), 10)
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		text = strconv.AppendQuote(strconv.AppendQuote(text, key), conf[key])
	}
	for _, field := range fields {
		text = strconv.AppendQuote(text, field)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// The methods below build a pool's launch, and may be called only until it is shared.

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// setSecret adds a setting whose value is never shown. Only addVersion makes a new value count.
func (l *Launch) setSecret(key, value string) {
	put(&l.Conf, key, value)
	put(&l.secrets, key, true)
}

// addVersion makes the version of a resource's secrets count in the fingerprint.
func (l *Launch) addVersion(resource fmt.Stringer, version int) {
	l.versions = append(l.versions, fmt.Sprintf("%s %d", resource, version))
}

func (l *Launch) addJars(jars ...string) { l.Jars = appendNew(l.Jars, jars) }

// addFile adds a file whose content counts in the fingerprint.
func (l *Launch) addFile(name string, content []byte) { put(&l.Files, name, content) }

// addSecretFile adds a file that counts by its name alone. Scrub hides the secrets that it holds.
func (l *Launch) addSecretFile(name string, content []byte, secrets ...string) {
	l.addFile(name, content)
	put(&l.secretFiles, name, true)
	l.hidden = append(l.hidden, secrets...)
}

// addToList appends to a comma-separated setting, such as spark.sql.extensions, what it lacks.
func (l *Launch) addToList(key string, items ...string) {
	have := strings.FieldsFunc(l.Conf[key], func(r rune) bool { return r == ',' || r == ' ' })
	if all := appendNew(have, items); len(all) > len(have) {
		put(&l.Conf, key, strings.Join(all, ","))
	}
}

func appendNew(list, items []string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
