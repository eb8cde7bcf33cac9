package manual_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/versions"
)

// docs/names.md is generated, so a new name gets there by itself; its meaning does not.
func TestEveryNameIsExplained(t *testing.T) {
	const index = "docs/names.md"
	var code strings.Builder
	for _, p := range pages(t) {
		if p.path == index || p.path == "docs/kyuubi.md" || p.generated {
			continue
		}
		code.WriteString(strings.Join(codeSpan.FindAllString(p.prose, -1), "\n"))
		for _, b := range p.in("yaml") {
			code.WriteString(b.code)
		}
	}
	prose := readPage(t, index).prose
	// The fields are explained where they are listed.
	prose = regexp.MustCompile(`(?s)## Audit fields.*## Layers`).ReplaceAllString(prose, "")
	names := regexp.MustCompile("`(?:kitsune_|[\\w.\\[\\]]+\\.)?([a-z0-9_ ]+)(?:\\.NAME)?`").FindAllStringSubmatch(prose, -1)
	require.Greater(t, len(names), 100)
	for _, name := range names {
		assert.True(t, regexp.MustCompile(`(\b|kitsune_)`+name[1]+`\b`).MatchString(code.String()), "no page explains %s", name[0])
	}
}

func TestTheManualStatesTheSupportedVersions(t *testing.T) {
	for _, stated := range []string{versions.Spark, versions.Java, versions.Terraform} {
		assert.Contains(t, readPage(t, "docs/versions.md").prose, stated)
	}
	for _, p := range pages(t) {
		for _, stated := range regexp.MustCompile(`Spark \d\.\d+ to \d\.\d+`).FindAllString(p.prose, -1) {
			if p.path != "CHANGELOG.md" {
				assert.Equal(t, versions.Spark, stated, p.path)
			}
		}
	}
}
