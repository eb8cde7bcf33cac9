package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/backup"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/local"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/versions"
)

// How a check came out.
const (
	Passed = "ok"
	Warned = "warn"
	Failed = "FAIL"
)

const (
	expiryNotice = 14 * 24 * time.Hour
	leastFree    = 1 << 30
)

// Finding is the outcome of one check.
type Finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitzero"`
}

// Judge makes the finding of a check that passes if err is nil.
func Judge(check, passed string, err error, fix string) Finding {
	if err != nil {
		return Finding{check, Failed, err.Error(), fix}
	}
	return Finding{check, Passed, passed, ""}
}

// Examine checks what a gateway needs of its host, whether or not it is running, and binds no
// listener. It returns the settings, unless they cannot be read.
func Examine(ctx context.Context, file, dataDir string, report func(Finding)) (s Settings, ok bool) {
	var err error
	if file != "" {
		s, err = LoadSettings(file)
	}
	if s.DataDir = cmp.Or(dataDir, s.DataDir); err == nil {
		s, err = s.complete()
	}
	if err == nil {
		_, err = s.Logger(io.Discard)
	}
	report(Judge("config", cmp.Or(file, "no file, so the defaults"), err, "correct the file where the message says"))
	if err != nil {
		return s, false
	}
	quiet := slog.New(slog.DiscardHandler)
	report(examineDisk("data directory", s.DataDir))
	if !s.Audit.Disabled {
		report(examineDisk("audit log", s.Audit.Directory(s.DataDir)))
	}
	for i, l := range s.Listeners {
		if l.TLS != nil {
			report(examineTLS(fmt.Sprintf("listeners[%d].tls", i), l.TLS, quiet))
		}
	}
	if s.Admin.TLS != nil {
		report(examineTLS("admin.tls", s.Admin.TLS, quiet))
	}
	if k := s.Authentication.Kerberos; k != nil {
		_, err := auth.New(auth.Settings{Kerberos: k}, quiet)
		report(Judge("keytab", k.Keytab+" has a key for each principal", err,
			"compare authentication.kerberos.principals with `klist -k`; export the keytab again, readable by this user"))
	}
	others := s.Authentication
	others.Kerberos = nil
	login, err := auth.New(others, quiet)
	if err == nil {
		_, err = auth.NewDirectory(s.Groups, login)
	}
	report(Judge("authentication", "its settings and files can be read", err, "correct `authentication` or `groups` in the server's file"))
	report(s.examineStore(ctx, quiet))
	s.examineSpark(report)
	return s, true
}

func examineDisk(check, dir string) Finding {
	var disk syscall.Statfs_t
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(dir, "doctor"); err == nil {
			_, err = probe.WriteString("probe")
			err = errors.Join(err, probe.Close(), os.Remove(probe.Name()), syscall.Statfs(dir, &disk))
		}
	}
	free := float64(disk.Bavail) * float64(disk.Bsize)
	f := Judge(check, fmt.Sprintf("%s has %.1f GiB free", dir, free/(1<<30)), err, "free some space, or give the directory to the gateway's user")
	if err == nil && free < leastFree {
		f.Status, f.Fix = Warned, "free some space"
	}
	return f
}

func examineTLS(check string, s *tlsfiles.Settings, log *slog.Logger) Finding {
	const renew = "renew it; the gateway reads the new files by itself"
	_, err := s.Config(log)
	pair, pairErr := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
	if err := cmp.Or(err, pairErr); err != nil {
		return Judge(check, "", err, "give cert_file and key_file a PEM certificate and its own key, readable by this user")
	}
	leaf := pair.Leaf
	detail := fmt.Sprintf("the certificate for %v %v is valid from %s until %s", leaf.DNSNames, leaf.IPAddresses, leaf.NotBefore.Format(time.DateOnly), leaf.NotAfter.Format(time.DateOnly))
	switch left := time.Until(leaf.NotAfter); {
	case left < 0 || time.Now().Before(leaf.NotBefore):
		return Finding{check, Failed, detail, "check this host's clock, or " + renew}
	case left < expiryNotice:
		return Finding{check, Warned, detail, renew}
	case len(leaf.DNSNames)+len(leaf.IPAddresses) == 0:
		return Finding{check, Warned, detail, "issue it with the names that clients use as subject alternative names"}
	}
	return Finding{check, Passed, detail, ""}
}

func (s Settings) examineStore(ctx context.Context, log *slog.Logger) Finding {
	where, fix := "ZooKeeper", "check store.zookeeper: its servers, its credentials, and that the ensemble has a quorum"
	if s.Store.ZooKeeper == nil {
		where, fix = filepath.Join(s.DataDir, boltFile), "give the file to the gateway's user, or restore it with `kitsune import`"
		if _, err := os.Stat(where); errors.Is(err, fs.ErrNotExist) {
			return Judge("store", where+" will be made at the first start", nil, "")
		}
		lock, err := s.lockDataDir()
		if errors.Is(err, errInUse) {
			return Judge("store", "a running gateway has "+where+" open", nil, "")
		} else if err != nil {
			return Judge("store", "", err, fix)
		}
		defer lock.Close()
	}
	opened, err := s.openStore(ctx, log)
	if err == nil {
		err = errors.Join(backup.Check(ctx, opened), opened.Close())
	}
	return Judge("store", where+" can be read", err, fix)
}

func (s Settings) examineSpark(report func(Finding)) {
	fix := "install " + versions.Spark + " and " + versions.Java + "; name them in SPARK_HOME and JAVA_HOME or under `runtimes`"
	rs, err := inspectRuntimes(s.Runtimes)
	if err != nil {
		report(Judge("spark", "", err, fix))
		return
	}
	for _, name := range slices.Sorted(maps.Keys(rs.byName)) {
		r, err := rs.get(name)
		f := Judge("spark runtime "+name, "Spark "+r.Version+" in "+r.SparkHome, err, fix)
		if err != nil && len(rs.byName) > 1 {
			f.Status = Warned // pools may all name another
		}
		report(f)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Clusters)) {
		if s.Clusters[name].kind(name) == localType {
			f := Judge("cluster "+name, "its engines can be confined", local.CanConfine(), "use Linux 6.2 or later with Landlock, or listen on loopback alone")
			if f.Status == Failed {
				f.Status = Warned
			}
			report(f)
		}
	}
}
