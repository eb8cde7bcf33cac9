package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// Settings is a YARN cluster's part of the server's file.
type Settings struct {
	// HadoopConfDir holds core-site.xml and the like. Spark gives every engine a copy of all of it.
	HadoopConfDir string `yaml:"hadoop_conf_dir"`
	// ResourceManagers are the URLs of their web interfaces: one, or all those of an HA set.
	ResourceManagers []string `yaml:"resource_managers"`
	// CAFile verifies them instead of the system's authorities.
	CAFile string `yaml:"ca_file"`

	// Principal is whom the gateway logs in as. Hadoop must let it act for the users.
	Principal string `yaml:"principal"`
	Keytab    string `yaml:"keytab"`
	Krb5Conf  string `yaml:"krb5_conf"`

	// ProofUser is whom an engine runs as when it only proves a pool, and so has no user of its own.
	ProofUser string `yaml:"proof_user"`

	// WorkDir is a directory in the cluster's file system for Spark's jars and the engines' logs.
	WorkDir string `yaml:"work_dir"`
	// TokenRefreshInterval is the age at which an engine's delegation tokens are replaced, unless
	// half their maximum lifetime is less.
	TokenRefreshInterval units.Duration `yaml:"token_refresh_interval"`
}

// defaultTokenRefresh leaves time to try again: Hadoop's tokens lapse after a day unless renewed.
const defaultTokenRefresh = 6 * time.Hour

// complete checks the settings and fills in the defaults.
func (s Settings) complete() (Settings, error) {
	s.Krb5Conf = cmp.Or(s.Krb5Conf, "/etc/krb5.conf")
	s.WorkDir = strings.TrimSuffix(cmp.Or(s.WorkDir, "/kitsune"), "/")
	s.TokenRefreshInterval = cmp.Or(s.TokenRefreshInterval, units.Duration(defaultTokenRefresh))
	if name, realm, _ := strings.Cut(s.Principal, "@"); name == "" || realm == "" || s.Keytab == "" {
		return s, errors.New("set principal, such as kitsune/_HOST@EXAMPLE.COM, and keytab")
	}
	if strings.Contains(s.Principal, "/_HOST@") {
		host, err := os.Hostname()
		if err != nil {
			return s, err
		}
		s.Principal = strings.Replace(s.Principal, "_HOST", strings.ToLower(host), 1)
	}
	if s.ProofUser == s.user() || checkUser(s.ProofUser) != nil {
		return s, fmt.Errorf("proof_user must not be %q: give a plain user name other than the gateway's own", s.ProofUser)
	}
	if _, err := os.Stat(filepath.Join(s.HadoopConfDir, "yarn-site.xml")); err != nil || s.HadoopConfDir == "" {
		return s, fmt.Errorf("hadoop_conf_dir must be a directory that holds yarn-site.xml, and is %q", s.HadoopConfDir)
	}
	if len(s.ResourceManagers) == 0 {
		return s, errors.New("list the web address of each ResourceManager in resource_managers, such as https://rm1.example.com:8090")
	}
	for _, address := range s.ResourceManagers {
		if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
			return s, fmt.Errorf("resource_managers: %q is not a URL such as https://rm1.example.com:8090", address)
		}
	}
	if s.TokenRefreshInterval < 0 {
		return s, errors.New("token_refresh_interval cannot be negative")
	}
	var err error
	for _, path := range []*string{&s.HadoopConfDir, &s.Keytab, &s.Krb5Conf} {
		if *path, err = filepath.Abs(*path); err != nil {
			return s, err
		}
	}
	return s, nil
}

// user is the principal's name in Hadoop, under the default auth_to_local rule.
func (s Settings) user() string { return s.Principal[:strings.IndexAny(s.Principal, "/@")] }

// engineUser says whom to launch an engine as. It is never the gateway's own user, who owns the jars
// that everyone's engines run: whoever may change one pool could then replace them.
func (s Settings) engineUser(runAs string) (string, error) {
	switch user := cmp.Or(runAs, s.ProofUser); user {
	case "":
		return "", errors.New("an engine without sessions has no user to run as: set the cluster's proof_user in the server's file to an account that the gateway may act for")
	case s.user():
		return "", fmt.Errorf("no engine can run as %q on YARN, since that is the gateway's own user; a share policy's run_as can give another", user)
	default:
		return user, checkUser(user)
	}
}

// checkShipped fails if the directory that engines receive holds one of the secrets, under any name.
func (s Settings) checkShipped(secrets []string) error {
	entries, err := os.ReadDir(s.HadoopConfDir)
	for _, entry := range entries {
		path := filepath.Join(s.HadoopConfDir, entry.Name())
		shipped, err := os.Stat(path)
		if err != nil || shipped.IsDir() {
			continue // Spark passes over these too
		}
		for _, secret := range secrets {
			if info, err := os.Stat(secret); err == nil && os.SameFile(shipped, info) {
				return fmt.Errorf("%s is one of the gateway's secrets, and Spark gives every engine a copy of hadoop_conf_dir: move it out", path)
			}
		}
	}
	return err
}
