package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// minLandlock is the first version that covers both moving a file, which every write by Spark
// does, and truncating one.
const minLandlock = 3

// CanConfine says why engines on this host cannot be confined, if they cannot.
func CanConfine() error {
	if version, err := ll.LandlockGetABIVersion(); err != nil || version < minLandlock {
		return errors.New("this kernel lacks Landlock version 3, which came with Linux 6.2")
	}
	return nil
}

// confined returns a command line that runs argv through the gateway's own binary and Confine.
func confined(argv []string, a access) ([]string, error) {
	if CanConfine() != nil {
		return argv, nil //nolint:nilerr // such a gateway serves only its own host, which New checks
	}
	rules, err := json.Marshal(a)
	return append([]string{"/proc/self/exe", ConfineCommand, string(rules)}, argv...), err
}

// Confine restricts this process to the access in args[0], then becomes the program in args[1:].
// Landlock also closes other processes' memory and environment in /proc.
func Confine(args []string) error {
	var a access
	if len(args) < 2 || json.Unmarshal([]byte(args[0]), &a) != nil {
		return errors.New("this command is only for the gateway's own use")
	}
	rules := []landlock.Rule{landlock.RWFiles("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom").IgnoreIfMissing()}
	for _, path := range a.Read {
		rules = append(rules, rule(path, landlock.RODirs, landlock.ROFiles))
	}
	for _, path := range a.Write {
		rules = append(rules, rule(path, func(p ...string) landlock.FSRule { return landlock.RWDirs(p...).WithRefer() }, landlock.RWFiles))
	}
	config := landlock.V6.BestEffort()
	if err := errors.Join(config.RestrictScoped(), config.RestrictPaths(rules...)); err != nil {
		return fmt.Errorf("confine the engine: %w", err)
	}
	return syscall.Exec(args[1], args[1:], os.Environ())
}

func rule(path string, dir, file func(...string) landlock.FSRule) landlock.FSRule {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return dir(path)
	}
	return file(path).IgnoreIfMissing()
}
