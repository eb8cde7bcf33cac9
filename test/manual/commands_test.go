package manual_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

var (
	codeSpan = regexp.MustCompile("`([^`\n]+)`")
	quoted   = regexp.MustCompile(`'[^']*'|"[^"]*"`)
)

// invocations returns the arguments of each use of a program, in shell blocks and in running text.
func (p page) invocations(program string) (all [][]string) {
	var lines []string
	for _, b := range p.in("sh", "shell", "bash", "console") {
		lines = append(lines, strings.Split(strings.ReplaceAll(b.code, "\\\n", " "), "\n")...)
	}
	for _, m := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
		lines = append(lines, m[1])
	}
	call := regexp.MustCompile(`(?:^|[|;&(]) *(?:\$ |sudo (?:-u \S+ )?|\w+=\S+ )*(?:\S*bin/)?` + program + ` ([^|;&<>#)\\]+)`)
	for _, line := range lines {
		line = strings.NewReplacer("[", "", "]", "", `"$(`, "(", `)"`, ")").Replace(line)
		for _, m := range call.FindAllStringSubmatch(quoted.ReplaceAllString(line, "TEXT"), -1) {
			all = append(all, strings.Fields(m[1]))
		}
	}
	return all
}

var (
	word  = regexp.MustCompile(`^[a-z][a-z-]*$`)
	usage = regexp.MustCompile(`Usage:\n  kitsune(.*)`)
)

func TestKitsuneHasTheCommandsAndFlagsShown(t *testing.T) {
	binary, err := stack.Binary()
	require.NoError(t, err)
	checked := 0
	for _, p := range pages(t) {
		for _, args := range p.invocations("kitsune") {
			words := args
			if end := slices.IndexFunc(args, func(arg string) bool { return !word.MatchString(arg) }); end >= 0 {
				words = args[:end]
			}
			out, err := exec.CommandContext(t.Context(), binary, append([]string{"help"}, words...)...).CombinedOutput()
			require.NoError(t, err)
			help, shown := string(out), p.path+": kitsune "+strings.Join(args, " ")
			// Words past the command's own are arguments, which its usage line must take.
			takes := strings.Fields(strings.NewReplacer("[flags]", "", "[command]", "").Replace(usage.FindStringSubmatch(help)[1]))
			assert.GreaterOrEqual(t, len(takes), len(words), "%s has no such command", shown)
			for _, arg := range args {
				if flag, _, _ := strings.Cut(arg, "="); len(flag) > 1 && flag[0] == '-' {
					assert.True(t, regexp.MustCompile(`(?m)^ +(-\w, )?`+regexp.QuoteMeta(flag)+`[, ]`).MatchString(help), "%s has no %s", shown, flag)
				}
			}
			checked++
		}
	}
	require.Positive(t, checked)
}

func TestMakeHasTheTargetsAndSuitesShown(t *testing.T) {
	makefile, err := os.ReadFile(filepath.Join(root, "GNUmakefile"))
	require.NoError(t, err)
	targets := regexp.MustCompile(`(?m)^[a-z-]+:`).FindAllString(string(makefile), -1)
	checked := 0
	for _, p := range pages(t) {
		for _, arg := range slices.Concat(p.invocations("make")...) {
			if suite, ok := strings.CutPrefix(arg, "SUITE="); ok && suite != "name" {
				assert.DirExists(t, filepath.Join(root, "test", suite), p.path)
			} else if word.MatchString(arg) {
				assert.Contains(t, targets, arg+":", p.path)
				checked++
			}
		}
	}
	require.Positive(t, checked)
}
