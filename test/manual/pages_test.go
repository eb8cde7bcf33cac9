// Package manual_test holds the README and the pages under docs/ to the product: it follows their
// links, and checks or runs what their code blocks show.
package manual_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

type page struct {
	path      string // from the repository's root
	prose     string // the text outside code blocks
	blocks    []block
	generated bool // by tfplugindocs, from examples that test/terraform applies
}

// block is fenced code. Its mark is the word after the language, which readers do not see.
type block struct{ where, language, mark, code string }

var fence = regexp.MustCompile("(?ms)^( *)```(\\w*) *(\\S*)\n(.*?)^ *```$")

func readPage(t *testing.T, path string) page {
	content, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	text := string(content)
	p := page{path: path, prose: fence.ReplaceAllString(text, ""), generated: strings.HasPrefix(text, "---\n")}
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		group := func(n int) string { return text[at[2*n]:at[2*n+1]] }
		p.blocks = append(p.blocks, block{
			where:    fmt.Sprintf("%s:%d", path, 1+strings.Count(text[:at[0]], "\n")),
			language: group(2), mark: group(3),
			code: regexp.MustCompile("(?m)^"+group(1)).ReplaceAllString(group(4), ""),
		})
	}
	return p
}

func pages(t *testing.T) []page {
	all := []page{readPage(t, "README.md"), readPage(t, "CHANGELOG.md")}
	require.NoError(t, fs.WalkDir(os.DirFS(root), "docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			all = append(all, readPage(t, path))
		}
		return err
	}))
	return all
}

func (p page) in(languages ...string) []block {
	return slices.DeleteFunc(slices.Clone(p.blocks), func(b block) bool { return !slices.Contains(languages, b.language) })
}

var (
	link        = regexp.MustCompile(`\]\(([^)\s:]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$|<a id="(.*?)"`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors names the headings as GitHub does.
func (p page) anchors() (anchors []string) {
	for _, m := range heading.FindAllStringSubmatch(p.prose, -1) {
		anchors = append(anchors, m[2]+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return anchors
}

func TestTheReadmeLeadsToEveryPage(t *testing.T) {
	links := link.FindAllString(readPage(t, "README.md").prose, -1)
	for _, p := range pages(t) {
		if filepath.Dir(p.path) == "docs" {
			assert.Contains(t, links, "]("+p.path+")")
		}
	}
}

func TestLinksResolve(t *testing.T) {
	for _, p := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(p.prose, -1) {
			file, anchor, _ := strings.Cut(m[1], "#")
			target := p.path
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			_, err := os.Stat(filepath.Join(root, target))
			if assert.NoError(t, err, "%s links to %s", p.path, m[1]) && anchor != "" {
				assert.Contains(t, readPage(t, target).anchors(), anchor, "%s links to %s", p.path, m[1])
			}
		}
	}
}
