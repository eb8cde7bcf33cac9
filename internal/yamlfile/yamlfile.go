// Package yamlfile reads a YAML file that a person wrote into a tagged struct, and says on which
// line it is wrong. It knows no key. Its errors never quote a line, which may hold a password.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v4"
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
	documents, err := parse(directive.ReplaceAll(text, nil))
	switch {
	case err != nil:
		return locate(err)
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

// directive is a line that the parser refuses, although it reads that version.
var directive = regexp.MustCompile(`(?m)^%YAML 1\.2\b`)

// locate words a syntax error. The parser's own text gives the line of the enclosing block, which
// may be far above.
func locate(err error) error {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("[%d:%d] this is not valid YAML, so check its indentation (spaces, not tabs), quotes and brackets: %s",
		e.Mark.Line, e.Mark.Column, e.Message)
}

func at(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("[%d:%d] %s", n.Line, n.Column, fmt.Sprintf(format, args...))
}
