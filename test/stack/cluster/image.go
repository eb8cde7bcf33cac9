package cluster

import (
	"context"
	"crypto/sha256"
	_ "embed" // the Containerfile
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const (
	debianRelease = "bookworm"
	// hadoopVersion is that of the client in Spark.
	hadoopVersion = "3.4.2"
)

//go:embed files/image/Containerfile
var containerfile []byte

// hadoop is the servers' jars, which containers mount.
func hadoop() tools.Tool {
	var coordinates []string
	for part := range strings.FieldsSeq(`common hdfs hdfs-client kms yarn-client
		yarn-server-resourcemanager yarn-server-nodemanager yarn-server-timelineservice`) {
		coordinates = append(coordinates, "org.apache.hadoop:hadoop-"+part+":"+hadoopVersion)
	}
	return tools.Tool{Name: "hadoop", Sources: []tools.Source{tools.Maven(coordinates...)}}
}

// image returns the image that every service runs in. Its tag is a hash of its recipe, so it is
// built only once.
func (c containers) image(ctx context.Context) (string, error) {
	base := os.Getenv("KITSUNE_BASE_IMAGE")
	tag := fmt.Sprintf("localhost/kitsune-stack:%.6x", sha256.Sum256(fmt.Append(nil, base, debianRelease, containerfile)))
	if c.has(ctx, tag) {
		return tag, nil
	}
	dir, err := os.MkdirTemp("", "kitsune-image-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if base == "" {
		if base, err = c.debian(ctx, dir); err != nil {
			return "", err
		}
	}
	progress("Building %s", tag)
	build := filepath.Join(dir, "build")
	recipe := filepath.Join(build, "Containerfile")
	if err := errors.Join(os.Mkdir(build, 0o700), os.WriteFile(recipe, containerfile, 0o600)); err != nil {
		return "", err
	}
	_, err = c.run(ctx, append(append([]string{"build"}, sandbox...), "--build-arg", "BASE="+base, "--tag", tag, "--file", recipe, build)...)
	return tag, err
}

// debian makes a base image from Debian's packages, so that no image registry is needed.
func (c containers) debian(ctx context.Context, scratch string) (string, error) {
	const tag = "localhost/kitsune-debian:" + debianRelease
	if c.has(ctx, tag) {
		return tag, nil
	}
	if os.Geteuid() != 0 {
		return "", errors.New("debootstrap needs root to make the base image; or set KITSUNE_BASE_IMAGE to an image of Debian 12")
	}
	progress("Bootstrapping %s", tag)
	root, archive := filepath.Join(scratch, "root"), filepath.Join(scratch, "root.tar")
	if _, err := output(exec.CommandContext(ctx, "debootstrap", "--variant=minbase", debianRelease, root)); err != nil {
		return "", fmt.Errorf("%w\non Debian, the stack needs: %s", err, install)
	}
	if _, err := output(exec.CommandContext(ctx, "tar", "-C", root, "--exclude=*.deb", "-cf", archive, ".")); err != nil {
		return "", err
	}
	_, err := c.run(ctx, "import", archive, tag)
	return tag, err
}

func (c containers) has(ctx context.Context, image string) bool {
	_, err := c.run(ctx, "image", "inspect", image)
	return err == nil
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, "==> "+format+"\n", args...) }
