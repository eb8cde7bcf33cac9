package local

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ConfineCommand is the hidden subcommand of the gateway's binary that calls Confine.
const ConfineCommand = "confine"

// access is the files and directories that a confined process can reach.
type access struct{ Read, Write []string }

// systemPaths is what a JVM and a shell need. Of /etc it has only named parts, since that is where
// hosts keep keytabs and passwords.
func systemPaths() []string {
	paths := []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys"}
	for _, pattern := range []string{
		"passwd", "group", "hosts", "host.conf", "gai.conf", "resolv.conf", "nsswitch.conf", "services", "protocols",
		"localtime", "timezone", "os-release", "ld.so.*", "alternatives", "java*", "crypto-policies",
		"ssl/certs", "pki/ca-trust", "pki/java", "pki/tls/certs", "krb5.conf", "krb5.conf.d",
	} {
		found, _ := filepath.Glob("/etc/" + pattern)
		paths = append(paths, found...)
	}
	return paths
}

// withoutSecrets returns rules that cover the paths but none of the secrets, plus the given own
// directories. A directory that holds a secret is replaced by its other entries.
func withoutSecrets(paths, secrets []string, own ...string) []string {
	secrets = slices.Clone(secrets)
	for i, secret := range secrets {
		if resolved, err := filepath.EvalSymlinks(secret); err == nil {
			secrets[i] = resolved
		}
	}
	seen := map[string]bool{}
	var allow func(path string, top bool)
	allow = func(path string, top bool) {
		resolved, err := filepath.EvalSymlinks(path)
		// A link that an engine could have planted must not grant its target.
		if err != nil || seen[resolved] || (!top && resolved != path) {
			return
		}
		seen[resolved] = true
		switch {
		case slices.ContainsFunc(secrets, func(secret string) bool { return within(resolved, secret) }):
		case slices.ContainsFunc(secrets, func(secret string) bool { return within(secret, resolved) }):
			entries, _ := os.ReadDir(resolved)
			for _, entry := range entries {
				allow(filepath.Join(resolved, entry.Name()), false)
			}
		default:
			own = append(own, resolved)
		}
	}
	for _, path := range paths {
		allow(path, true)
	}
	return own
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
