//go:build ignore

// Build compiles the agent against the Spark in SPARK_HOME with the JDK in JAVA_HOME, and packs
// it so that the same source and compiler always give the same bytes.
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	if err := build("src", "agent.jar"); err != nil {
		log.Fatalf("build the agent: %v", err)
	}
}

func build(src, jar string) error {
	spark, java := os.Getenv("SPARK_HOME"), os.Getenv("JAVA_HOME")
	if spark == "" || java == "" {
		return errors.New("SPARK_HOME and JAVA_HOME must be set; `make generate` sets them")
	}
	classes, err := os.MkdirTemp("", "kitsune-agent-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(classes)
	sources, err := filepath.Glob(filepath.Join(src, "kitsune", "agent", "*.java"))
	if err != nil {
		return err
	}
	// The two checks left out are about Spark's own jars.
	javac := exec.Command(filepath.Join(java, "bin", "javac"), append([]string{
		"--release", "17", "-encoding", "UTF-8", "-proc:none", "-Xlint:all,-path,-classfile", "-Werror",
		"-cp", filepath.Join(spark, "jars", "*"), "-d", classes,
		"-sourcepath", "signatures", "-implicit:none", // of classes that come with a catalog's jars
	}, sources...)...)
	javac.Stdout, javac.Stderr = os.Stdout, os.Stderr
	if err := javac.Run(); err != nil {
		return err
	}

	if err := os.CopyFS(filepath.Join(classes, "META-INF"), os.DirFS(filepath.Join(src, "META-INF"))); err != nil {
		return err
	}

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	err = fs.WalkDir(os.DirFS(classes), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		class, err := os.ReadFile(filepath.Join(classes, name))
		if err != nil {
			return err
		}
		// Deflate, since Java's streaming reader rejects the stored entries that Go writes.
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, ModifiedDate: 1<<5 | 1})
		if err == nil {
			_, err = w.Write(class)
		}
		return err
	})
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return os.WriteFile(jar, packed.Bytes(), 0o644)
}
