package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/release"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// ProviderSource is where Terraform looks for the provider in a mirror.
const ProviderSource = "registry.terraform.io/kitsune-sql/kitsune"

// Root returns the directory of the repository.
var Root = sync.OnceValues(func() (string, error) {
	out, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
})

// These build a command into bin/, once in each process, and return its path.
var (
	Binary         = sync.OnceValues(func() (string, error) { return build("kitsune") })
	ProviderBinary = sync.OnceValues(func() (string, error) { return build("terraform-provider-kitsune") })
)

func build(command string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	// Suites run as separate processes, and none may start a binary that another is still writing.
	ctx := context.Background()
	lock, err := tools.Lock(ctx, filepath.Join(root, "bin", ".lock"))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	path := filepath.Join(root, "bin", command)
	cmd := exec.CommandContext(ctx, "go", "build", "-o", path, "./cmd/"+command)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", command, err, out)
	}
	return path, nil
}

// InstallProvider builds the provider and copies it into a Terraform filesystem mirror.
func InstallProvider(mirror string) error {
	built, err := ProviderBinary()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(built)
	if err != nil {
		return err
	}
	dir := filepath.Join(mirror, ProviderSource, release.Version(), runtime.GOOS+"_"+runtime.GOARCH)
	// A copy that Terraform is running cannot be written to, but it can be unlinked.
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(built)+"_v"+release.Version()), program, 0o755)
}

// TerraformConfig puts the provider in a mirror under dir, and returns a file for
// TF_CLI_CONFIG_FILE that takes it from there and other providers from their registries.
func TerraformConfig(dir string) (string, error) {
	mirror := filepath.Join(dir, "mirror")
	if err := InstallProvider(mirror); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "terraformrc")
	return path, os.WriteFile(path, fmt.Appendf(nil, `provider_installation {
  filesystem_mirror {
    path    = %q
    include = [%q]
  }
  direct {
    exclude = [%[2]q]
  }
}
`, mirror, ProviderSource), 0o644)
}
