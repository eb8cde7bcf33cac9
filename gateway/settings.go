package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/audit"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/transport"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/monitor"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/yamlfile"
)

const (
	// DefaultAddress is where SQL clients connect unless a listener says otherwise.
	DefaultAddress         = "127.0.0.1:10009"
	defaultShutdownTimeout = 5 * time.Minute
)

// Settings is the server's file: what belongs to the host rather than to Terraform. The zero
// value is a gateway on loopback with local engines.
type Settings struct {
	DataDir  string   `yaml:"data_dir"`
	Keyring  string   `yaml:"keyring"`
	LogLevel LogLevel `yaml:"log_level"`
	// LogFormat is text, the default, or json.
	LogFormat string                `yaml:"log_format"`
	Audit     audit.Settings        `yaml:"audit"`
	Traces    monitor.TraceSettings `yaml:"traces"`
	// ShutdownTimeout is how long running statements may delay a stop.
	ShutdownTimeout units.Duration `yaml:"shutdown_timeout"`

	Listeners      []transport.Settings `yaml:"listeners"`
	Admin          admin.Settings       `yaml:"admin"`
	Authentication auth.Settings        `yaml:"authentication"`
	Groups         auth.GroupSettings   `yaml:"groups"`

	Store     StoreSettings       `yaml:"store"`
	Discovery []DiscoverySettings `yaml:"discovery"`
	Peers     *PeerSettings       `yaml:"peers"`

	Runtimes  map[string]spark.Runtime   `yaml:"runtimes"`
	Clusters  map[string]ClusterSettings `yaml:"clusters"`
	Engines   engine.Settings            `yaml:"engines"`
	Registrar RegistrarSettings          `yaml:"registrar"`

	file string // that the settings came from
}

// LoadSettings reads a server file. An unknown key or an unreadable value is an error that gives its line.
func LoadSettings(path string) (Settings, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Settings{}, err
	}
	s := Settings{file: path}
	if err := yamlfile.Decode(text, &s); err != nil {
		return Settings{}, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// LogLevel is the least severe level that is logged.
type LogLevel slog.Level

// Level implements slog.Leveler.
func (l LogLevel) Level() slog.Level { return slog.Level(l) }

// UnmarshalText reads slog's names, and warning, in either case.
func (l *LogLevel) UnmarshalText(text []byte) error {
	if (*slog.Level)(l).UnmarshalText(bytes.Replace(bytes.ToLower(text), []byte("warning"), []byte("warn"), 1)) != nil {
		return fmt.Errorf("%q is not a log level: write debug, info, warn or error", text)
	}
	return nil
}

// DefaultDataDir is the data directory of a gateway that is given none.
func DefaultDataDir() (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "kitsune"), err
}

// complete fills in the defaults, and creates the data directory.
func (s Settings) complete() (Settings, error) {
	if s.DataDir == "" {
		var err error
		if s.DataDir, err = DefaultDataDir(); err != nil {
			return s, fmt.Errorf("choose a data directory with --data-dir: %w", err)
		}
	}
	s.DataDir, s.Keyring, s.Audit.Dir = underHome(s.DataDir), underHome(s.Keyring), underHome(s.Audit.Dir)
	dir, err := filepath.Abs(s.DataDir)
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return s, fmt.Errorf("data directory: %w", err)
	}
	s.DataDir = dir
	s.Keyring = cmp.Or(s.Keyring, filepath.Join(dir, "keyring"))
	s.ShutdownTimeout = cmp.Or(s.ShutdownTimeout, units.Duration(defaultShutdownTimeout))
	if len(s.Listeners) == 0 {
		s.Listeners = []transport.Settings{{Address: DefaultAddress}}
	}
	if len(s.Clusters) == 0 {
		s.Clusters = map[string]ClusterSettings{localType: {Type: localType}}
	}
	if s.Engines.MaxConcurrentLaunches < 0 {
		return s, errors.New("engines.max_concurrent_launches cannot be negative")
	}
	return s, nil
}

// underHome reads ~/ as a shell does, for the paths that the gateway would otherwise create under a
// directory named ~. One that exists already holds data, and stays in use.
func underHome(path string) string {
	rest, tilde := strings.CutPrefix(path, "~/")
	home, err := os.UserHomeDir()
	if _, missing := os.Stat(path); !tilde || err != nil || missing == nil {
		return path
	}
	return filepath.Join(home, rest)
}

// secrets lists what no engine may read and no pool may name.
func (s Settings) secrets() []string {
	files := slices.Concat([]string{s.DataDir, s.Keyring, s.file, s.Audit.Dir}, s.Admin.Files(), s.Authentication.Files())
	files = append(files, s.Store.ZooKeeper.Files()...)
	for _, l := range s.Listeners {
		files = append(files, l.Files()...)
	}
	for _, c := range s.Clusters {
		files = append(files, c.YARN.Keytab, c.Kubernetes.Kubeconfig)
	}
	files = slices.DeleteFunc(files, func(path string) bool { return path == "" })
	for i, path := range files {
		if abs, err := filepath.Abs(path); err == nil {
			files[i] = abs
		}
	}
	return files
}
