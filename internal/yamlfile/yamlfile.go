// Package yamlfile reads a YAML file that a person wrote into a tagged struct, and says on which
// line it is wrong. It knows no key. Its errors never quote a line, which may hold a password.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode fills the struct that into points to. The text may be UTF-8 or UTF-16, with any line ends.
// A key that the struct lacks is an error, and text is kept as typed: 007 does not become 7.
func Decode(text []byte, into any) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return err
	}
	documents, err := parse(text)
	switch {
	case err != nil:
		return locate(err, text)
	case len(documents) == 0:
		return nil
	case len(documents) > 1:
		return at(documents[1], "there is more than one YAML document: remove the --- above this line")
	}
	if err := conform(documents[0], into); err != nil {
		return err
	}
	return documents[0].Decode(into)
}

// parse returns the documents that are not empty.
func parse(text []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		// Decoding refuses repeated keys and aliases that never end.
		var content any
		if err := document.Decode(&content); err != nil {
			return nil, err
		}
		if content != nil {
			documents = append(documents, document.Content[0])
		}
	}
}

var parserPrefix = regexp.MustCompile(`^yaml: (unmarshal errors:\s+)?(line \d+: )?`)

// locate finds the line that brings on a syntax error. The parser's own number is that of the
// enclosing block, which may be far above.
func locate(cause error, text []byte) error {
	lines := bytes.SplitAfter(text, []byte("\n"))
	line := sort.Search(len(lines), func(n int) bool {
		_, err := parse(bytes.Join(lines[:n], nil))
		return err != nil && err.Error() == cause.Error()
	})
	return fmt.Errorf("[%d] this is not valid YAML, so check its indentation (spaces, not tabs) and quotes: %s",
		line, parserPrefix.ReplaceAllString(cause.Error(), ""))
}

func at(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("[%d:%d] %s", n.Line, n.Column, fmt.Sprintf(format, args...))
}
