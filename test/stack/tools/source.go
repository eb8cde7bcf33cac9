package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Source is one way to install a tool. Installers use the registries that they are configured for.
type Source struct {
	installer string
	probe     []string // a command that succeeds if the installer is there
	packages  []string
	home      string // the tool's directory within the installed one
	command   func(ctx context.Context, dir string) (*exec.Cmd, error)
}

// In says that the tool's directory lies below the one that is installed.
func (s Source) In(subdirectory string) Source {
	s.home = subdirectory
	return s
}

// Pip installs requirements such as "ruff==0.16.9"; pip's flags may be among them. The directory
// is one for PYTHONPATH.
func Pip(requirements ...string) Source {
	return Source{
		installer: "pip", probe: []string{"python3", "-m", "pip", "--version"}, packages: requirements,
		command: func(ctx context.Context, dir string) (*exec.Cmd, error) {
			args := []string{"-m", "pip", "install", "--disable-pip-version-check", "--no-compile", "--no-user", "--target", dir}
			cmd := exec.CommandContext(ctx, "python3", append(args, requirements...)...)
			cmd.Env = append(os.Environ(), "PIP_ROOT_USER_ACTION=ignore", "PIP_REQUIRE_VIRTUALENV=false")
			return cmd, nil
		},
	}
}

// Conda installs packages such as "terraform=1.15.5" from conda-forge.
func Conda(specs ...string) Source {
	return Source{
		installer: "micromamba", probe: []string{"micromamba", "--version"}, packages: specs,
		command: func(ctx context.Context, dir string) (*exec.Cmd, error) {
			args := []string{"create", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
			return exec.CommandContext(ctx, "micromamba", append(args, specs...)...), nil
		},
	}
}

// Go builds a command such as "gotest.tools/gotestsum@v1.13.0" without touching go.mod.
func Go(pkg string) Source {
	return Source{
		installer: "go", packages: []string{pkg},
		command: func(ctx context.Context, dir string) (*exec.Cmd, error) {
			cmd := exec.CommandContext(ctx, "go", "install", pkg)
			cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(dir, "bin"))
			return cmd, nil
		},
	}
}

// Maven fetches "group:artifact:version[:classifier]" jars and those that they need at run time.
// The directory holds nothing else.
func Maven(coordinates ...string) Source { return maven(true, coordinates) }

// MavenOnly is Maven without the dependencies, for shaded jars.
func MavenOnly(coordinates ...string) Source { return maven(false, coordinates) }

func maven(transitive bool, coordinates []string) Source {
	packages := coordinates
	if !transitive {
		packages = append([]string{"only"}, coordinates...)
	}
	return Source{
		installer: "mvn", probe: []string{"mvn", "--version"}, packages: packages, home: "jars",
		command: func(ctx context.Context, dir string) (*exec.Cmd, error) {
			pom, err := pom(coordinates, transitive)
			if err != nil {
				return nil, err
			}
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return nil, err
			}
			cmd := exec.CommandContext(ctx, "mvn", "--batch-mode", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
				"-DoutputDirectory=jars", "-DincludeScope=runtime")
			cmd.Dir = dir
			return cmd, os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o600)
		},
	}
}

func pom(coordinates []string, transitive bool) (string, error) {
	var b strings.Builder
	b.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>kitsune</groupId><artifactId>tools</artifactId><version>1</version><dependencies>")
	tags := []string{"groupId", "artifactId", "version", "classifier"}
	for _, coordinate := range coordinates {
		parts := strings.Split(coordinate, ":")
		if len(parts) < 3 || len(parts) > len(tags) {
			return "", fmt.Errorf("%q is not group:artifact:version[:classifier]", coordinate)
		}
		b.WriteString("<dependency>")
		for i, part := range parts {
			fmt.Fprintf(&b, "<%s>%s</%[1]s>", tags[i], part)
		}
		if !transitive {
			b.WriteString("<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>")
		}
		b.WriteString("</dependency>")
	}
	return b.String() + "</dependencies></project>", nil
}
