package container

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const debianRelease = "bookworm"

// Image builds a Containerfile that copies nothing and whose BASE is Debian. The tag that it returns
// is a hash of the recipe, so each is built only once.
func (c CLI) Image(ctx context.Context, name string, containerfile []byte) (string, error) {
	tag := fmt.Sprintf("localhost/%s:%.6x", name, sha256.Sum256(fmt.Append(nil, os.Getenv("KITSUNE_BASE_IMAGE"), debianRelease, containerfile)))
	if c.Has(ctx, tag) {
		return tag, nil
	}
	base, err := c.Debian(ctx)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "kitsune-image-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	recipe := filepath.Join(dir, "Containerfile")
	if err := os.WriteFile(recipe, containerfile, 0o600); err != nil {
		return "", err
	}
	return tag, c.Build(ctx, tag, base, recipe, dir)
}

// Build builds a Containerfile with the argument BASE, and dir as its context.
func (c CLI) Build(ctx context.Context, tag, base, containerfile, dir string) error {
	fmt.Fprintln(os.Stderr, "==> Building", tag)
	_, err := c.Run(ctx, slices.Concat([]string{"build", "--network", "host"}, Limits,
		[]string{"--build-arg", "BASE=" + base, "--tag", tag, "--file", containerfile, dir})...)
	return err
}

// Debian returns KITSUNE_BASE_IMAGE, or else an image that it bootstraps once.
func (c CLI) Debian(ctx context.Context) (string, error) {
	if base := os.Getenv("KITSUNE_BASE_IMAGE"); base != "" {
		return base, nil
	}
	const tag = "localhost/kitsune-debian:" + debianRelease
	if c.Has(ctx, tag) {
		return tag, nil
	}
	if os.Geteuid() != 0 {
		return "", errors.New("debootstrap needs root to make the base image; or set KITSUNE_BASE_IMAGE to an image of Debian 12")
	}
	scratch, err := os.MkdirTemp("", "kitsune-debian-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	fmt.Fprintln(os.Stderr, "==> Bootstrapping", tag)
	root, archive := filepath.Join(scratch, "root"), filepath.Join(scratch, "root.tar")
	if _, err := tools.Output(exec.CommandContext(ctx, "debootstrap", "--variant=minbase", debianRelease, root)); err != nil {
		return "", fmt.Errorf("%w\non Debian, containers need: %s", err, install)
	}
	if _, err := tools.Output(exec.CommandContext(ctx, "tar", "-C", root, "--exclude=*.deb", "-cf", archive, ".")); err != nil {
		return "", err
	}
	_, err = c.Run(ctx, "import", archive, tag)
	return tag, err
}

// Has reports whether an image is on this machine.
func (c CLI) Has(ctx context.Context, image string) bool {
	_, err := c.Run(ctx, "image", "inspect", image)
	return err == nil
}
