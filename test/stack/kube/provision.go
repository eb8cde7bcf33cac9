//go:build linux

package kube

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/container"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// The images that the node has, built from the Containerfiles in deploy.
const (
	EngineImage  = "localhost/kitsune-engine:test"
	GatewayImage = "localhost/kitsune-gateway:test"
	pauseImage   = "localhost/kitsune-pause:test"
)

const cniPlugins = "/usr/lib/cni"

var (
	servers = tools.Tool{Name: "kubernetes", Sources: []tools.Source{tools.Conda("kubernetes-server=1.34.3", "etcd=3.4.16")}}
	helm    = tools.Tool{Name: "helm", Sources: []tools.Source{tools.Conda("kubernetes-helm=4.2.0")}}
)

func imagesFile(dir string) string { return filepath.Join(dir, "lib", "images.tar") }

// provision leaves the images in an archive under dir, and returns the variables that find the programs.
func provision(ctx context.Context, dir string) ([]string, error) {
	for _, program := range []string{"containerd", "ctr", "runc", "ip", cniPlugins + "/bridge"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("%w; on Debian, run: apt-get install --no-install-recommends containerd containernetworking-plugins iproute2", err)
		}
	}
	env, err := tools.Env(ctx, servers, helm)
	if err != nil {
		return nil, err
	}
	return env, saveImages(ctx, dir)
}

func saveImages(ctx context.Context, dir string) error {
	cli, cliErr := container.Find()
	root, rootErr := stack.Root()
	binary, buildErr := stack.Binary()
	if err := errors.Join(cliErr, rootErr, buildErr, os.MkdirAll(filepath.Dir(imagesFile(dir)), 0o755)); err != nil {
		return err
	}
	engine, err := engineImage(ctx, cli, filepath.Join(root, "deploy", "engine.Containerfile"))
	if err != nil {
		return err
	}
	pause, err := cli.Image(ctx, "kitsune-pause", []byte("ARG BASE\nFROM $BASE\nENTRYPOINT [\"sleep\", \"infinity\"]\n"))
	if err != nil {
		return err
	}
	if err := cli.Build(ctx, GatewayImage, engine, filepath.Join(root, "deploy", "gateway.Containerfile"), filepath.Dir(binary)); err != nil {
		return err
	}
	save := []string{"save", "--output", imagesFile(dir), GatewayImage, EngineImage, pauseImage}
	if cli[0] == "podman" {
		save = append(save, "--multi-image-archive")
	}
	for _, args := range [][]string{{"tag", engine, EngineImage}, {"tag", pause, pauseImage}, save, {"rmi", GatewayImage, EngineImage, pauseImage}} {
		if _, err := cli.Run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// engineImage is built once for each recipe and Spark.
func engineImage(ctx context.Context, cli container.CLI, containerfile string) (string, error) {
	spark, sparkErr := tools.Spark.Get(ctx)
	base, baseErr := cli.Debian(ctx)
	recipe, readErr := os.ReadFile(containerfile)
	if err := errors.Join(sparkErr, baseErr, readErr); err != nil {
		return "", err
	}
	core, _ := filepath.Glob(filepath.Join(spark, "jars", "spark-core_*"))
	tag := fmt.Sprintf("localhost/kitsune-engine:%.6x", sha256.Sum256(fmt.Append(nil, base, core, recipe)))
	if cli.Has(ctx, tag) {
		return tag, nil
	}
	return tag, cli.Build(ctx, tag, base, containerfile, spark)
}
