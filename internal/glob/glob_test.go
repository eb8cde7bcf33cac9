package glob_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

func TestMatchAgreesWithARegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab.*]{0,5}`).Draw(t, "pattern")
		oracle := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[ab.*]{0,5}`), 30, 30).Draw(t, "names") {
			assert.Equal(t, oracle.MatchString(name), glob.New(pattern).Match(name), name)
		}
	})
}

func TestFirstGoesByThePatternsOrder(t *testing.T) {
	name, ok := glob.NewSet("none", "team-*", "staff").First([]string{"staff", "team-b", "team-a"})
	assert.True(t, ok)
	assert.Equal(t, "team-b", name)
}
