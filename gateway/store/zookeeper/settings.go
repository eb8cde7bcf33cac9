package zookeeper

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

const (
	defaultChroot         = "/kitsune-store"
	defaultUsername       = "kitsune"
	defaultSessionTimeout = 15 * time.Second
)

// Settings is `store.zookeeper` in the server's file.
type Settings struct {
	// Servers are HOST or HOST:PORT. An element may hold several, joined by commas.
	Servers []string `yaml:"servers"`
	// Chroot is the node under which the store keeps everything.
	Chroot string `yaml:"chroot"`
	// SessionTimeout is how long a node that is dead or cut off keeps its leases.
	SessionTimeout units.Duration `yaml:"session_timeout"`

	// Username and the password are the digest identity, which alone may use the store's nodes.
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`

	TLS *TLSSettings `yaml:"tls"`
	// AllowPlaintext lets the password go to other hosts without TLS.
	AllowPlaintext bool `yaml:"allow_plaintext"`
}

// TLSSettings says which servers to trust, and what to show those that ask for a certificate.
type TLSSettings struct {
	CAFile   string `yaml:"ca_file"` // omitted: the host's authorities
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Files lists the secret files that s names. s may be nil.
func (s *Settings) Files() []string {
	if s == nil {
		return nil
	}
	files := []string{s.PasswordFile}
	if s.TLS != nil {
		files = append(files, s.TLS.KeyFile)
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// ensemble is Settings, checked and ready for use.
type ensemble struct {
	servers []string
	root    string
	timeout time.Duration
	digest  []byte // nil without a password
	private []zk.ACL
	public  []zk.ACL // anyone may read
	tls     func(host string) *tls.Config
}

func (e *ensemble) String() string { return "ZooKeeper at " + strings.Join(e.servers, ",") }

func (s Settings) resolve(log *slog.Logger) (e *ensemble, err error) {
	e = &ensemble{timeout: cmp.Or(time.Duration(s.SessionTimeout), defaultSessionTimeout), private: zk.WorldACL(zk.PermAll)}
	e.public = e.private
	var remote bool
	if e.servers, remote, err = parseServers(s.Servers); err != nil {
		return nil, err
	}
	if e.root, err = CleanPath(cmp.Or(s.Chroot, defaultChroot)); err != nil {
		return nil, fmt.Errorf("chroot: %w", err)
	}
	switch {
	case e.timeout < time.Second || e.timeout > time.Hour:
		return nil, errors.New("session_timeout must be from 1s to 1h")
	case strings.Contains(s.Username, ":"):
		return nil, errors.New("username cannot hold a colon")
	case s.PasswordFile == "" && (remote || s.Username != ""):
		return nil, errors.New("set password_file, or whoever reaches ZooKeeper can rewrite the gateway's policies and tokens")
	case remote && s.TLS == nil && !s.AllowPlaintext:
		return nil, errors.New("the password would cross the network in the clear: add tls, or accept that with allow_plaintext")
	}
	if s.PasswordFile != "" {
		text, err := os.ReadFile(s.PasswordFile)
		if err != nil {
			return nil, fmt.Errorf("password_file: %w", err)
		}
		user, password := cmp.Or(s.Username, defaultUsername), strings.TrimRight(string(text), "\r\n")
		if password == "" {
			return nil, fmt.Errorf("password_file: %s is empty", s.PasswordFile)
		}
		e.digest, e.private = []byte(user+":"+password), zk.DigestACL(zk.PermAll, user, password)
		e.public = slices.Concat(e.private, zk.WorldACL(zk.PermRead))
	}
	if s.TLS != nil {
		if e.tls, err = s.TLS.client(log); err != nil {
			return nil, fmt.Errorf("tls: %w", err)
		}
	}
	return e, nil
}

func parseServers(list []string) (servers []string, remote bool, err error) {
	for _, server := range strings.FieldsFunc(strings.Join(list, ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		host, port, err := net.SplitHostPort(server)
		if err != nil {
			host, port = strings.Trim(server, "[]"), strconv.Itoa(zk.DefaultPort)
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.Contains(host, "/") {
			return nil, false, fmt.Errorf("servers: %q is not HOST:PORT; a path belongs in chroot", server)
		}
		servers, remote = append(servers, net.JoinHostPort(host, port)), remote || !api.IsLoopback(host)
	}
	if servers == nil {
		return nil, false, errors.New("servers: list the ensemble's servers as HOST:PORT")
	}
	return servers, remote, nil
}

var plainPath = regexp.MustCompile(`^(/[\w-][\w.-]*)+$`)

// CleanPath makes an absolute path of one that a person typed, with or without the outer slashes.
func CleanPath(typed string) (string, error) {
	path := "/" + strings.Trim(typed, "/")
	if !plainPath.MatchString(path) || Within(path, "/zookeeper") {
		return "", fmt.Errorf("%q is not a path of letters, digits, '_', '-' and '.' outside /zookeeper", typed)
	}
	return path, nil
}

// Within reports whether a path is dir or lies below it.
func Within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// client reads the certificate again for each connection, so that a renewed one needs no restart.
func (s *TLSSettings) client(log *slog.Logger) (func(host string) *tls.Config, error) {
	trusting, err := tlsfiles.Client(s.CAFile, log)
	if err != nil || s.CertFile == "" && s.KeyFile == "" {
		return trusting, err
	}
	load := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		return &pair, err
	}
	if _, err := load(nil); err != nil {
		return nil, fmt.Errorf("cert_file and key_file: %w", err)
	}
	return func(host string) *tls.Config {
		config := trusting(host)
		config.GetClientCertificate = load
		return config
	}, nil
}
