package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// unchanged compares the tree before and after, not with a commit, so it works amid other edits.
func unchanged(ctx context.Context, program []string) error {
	before, err := digests()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program[0], program[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(program, " "), err)
	}
	after, err := digests()
	if err != nil {
		return err
	}
	paths := maps.Clone(before)
	maps.Copy(paths, after)
	stale := slices.DeleteFunc(slices.Sorted(maps.Keys(paths)), func(path string) bool { return before[path] == after[path] })
	if len(stale) > 0 {
		return fmt.Errorf("these generated files were stale and are now up to date; commit them:\n  %s", strings.Join(stale, "\n  "))
	}
	return nil
}

func digests() (map[string][sha256.Size]byte, error) {
	sums := map[string][sha256.Size]byte{}
	return sums, fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path == "bin" || path == "dist" || path != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		content, err := os.ReadFile(path)
		sums[path] = sha256.Sum256(content)
		return err
	})
}
