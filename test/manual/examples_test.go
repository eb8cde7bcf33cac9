package manual_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func write(t *testing.T, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// A mark, as in "yaml helm", says that a block is some other program's.
func TestYAMLBlocksAreServerFiles(t *testing.T) {
	checked := 0
	for _, p := range pages(t) {
		for _, b := range p.in("yaml", "yml") {
			if b.mark != "" {
				assert.NoError(t, yaml.Unmarshal([]byte(b.code), new(any)), b.where)
				continue
			}
			_, err := gateway.LoadSettings(write(t, filepath.Join(t.TempDir(), "kitsune.yaml"), b.code))
			assert.NoError(t, err, b.where)
			checked++
		}
	}
	require.Positive(t, checked)
}

func TestHCLBlocksValidate(t *testing.T) {
	dir := t.TempDir()
	var calls strings.Builder
	for _, p := range pages(t) {
		for _, b := range p.in("hcl", "terraform") {
			if b.mark == "other" || p.generated && b.language == "terraform" {
				continue
			}
			name := strings.NewReplacer("/", "_", ".", "_", ":", "_").Replace(b.where)
			write(t, filepath.Join(dir, name, "main.tf"), module(b))
			fmt.Fprintf(&calls, "module %q { source = \"./%[1]s\" }\n", name)
		}
	}
	require.NotEmpty(t, calls.String())
	write(t, filepath.Join(dir, "main.tf"), calls.String())

	g := stack.Start(t, stack.Options{NoSpark: true})
	for _, command := range []string{"init", "validate"} {
		_, err := g.Terraform(t.Context(), dir, command, "-no-color")
		require.NoError(t, err)
	}
}

var (
	variable  = regexp.MustCompile(`\bvar\.(\w+)`)
	reference = regexp.MustCompile(`\b(kitsune_\w+)\.(\w+)\.name\b`)
	fileRead  = regexp.MustCompile(`\bfile(base64)?\("[^"]*"\)`)
)

// module makes a block whole. A block of bare attributes has its resource's type as its mark. What
// it takes from elsewhere (variables, files, other resources' names) is supplied.
func module(b block) string {
	code := b.code
	if b.mark != "" {
		if b.mark == "kitsune_share_policy" && !regexp.MustCompile(`(?m)^pool\b`).MatchString(code) {
			code += "pool = \"example\"\n"
		}
		code = fmt.Sprintf("resource %q \"example\" {\nname = \"example\"\n%s}\n", b.mark, code)
	}
	code = reference.ReplaceAllString(fileRead.ReplaceAllString(code, "var.content"), `"$2"`)
	for _, m := range variable.FindAllStringSubmatch(code, -1) {
		if declaration := fmt.Sprintf("variable %q", m[1]); !strings.Contains(code, declaration) {
			code += declaration + " { default = null }\n"
		}
	}
	if !strings.Contains(code, "required_providers") {
		code += fmt.Sprintf("terraform {\nrequired_providers {\nkitsune = { source = %q }\n}\n}\n", stack.ProviderSource)
	}
	return code
}
