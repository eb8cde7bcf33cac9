package cluster

import (
	"bytes"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"text/template"

	"golang.org/x/crypto/bcrypt"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// Every file is a template. Those for Hadoop are kept as "key = value" lines and written as XML.
//
//go:embed files/conf
var configuration embed.FS

// configure writes the services' files, and chooses a port for each name that they mention.
func (c *Cluster) configure() error {
	functions := template.FuncMap{
		"port": c.choosePort, "join": strings.Join, "secret": rand.Text,
		"bcrypt": func(password string) (string, error) {
			hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
			return string(hash), err
		},
	}
	values := map[string]any{"Users": Users, "ResourceManagers": resourceManagers, "TokenLifetime": TokenLifetime, "Lease": Lease}
	return fs.WalkDir(configuration, "files/conf", func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(c.Dir, strings.TrimPrefix(name, "files/"))
		if err != nil || entry.IsDir() {
			return errors.Join(err, os.MkdirAll(target, 0o755))
		}
		t, err := template.New(path.Base(name)).Funcs(functions).ParseFS(configuration, name)
		if err != nil {
			return err
		}
		var text bytes.Buffer
		if err := t.Execute(&text, values); err != nil {
			return err
		}
		if stem, ok := strings.CutSuffix(target, ".properties"); ok && path.Base(stem) != "log4j" {
			return os.WriteFile(stem+".xml", hadoopXML(text.String()), 0o644)
		}
		return os.WriteFile(target, text.Bytes(), 0o755)
	})
}

func hadoopXML(properties string) []byte {
	out := []byte("<configuration>\n")
	for line := range strings.Lines(properties) {
		if key, value, ok := strings.Cut(html.EscapeString(strings.TrimSpace(line)), " = "); ok && key[0] != '#' {
			out = fmt.Appendf(out, "  <property><name>%s</name><value>%s</value></property>\n", key, value)
		}
	}
	return append(out, "</configuration>\n"...)
}

func (c *Cluster) choosePort(name string) (int, error) {
	if port, ok := c.Ports[name]; ok {
		return port, nil
	}
	port, err := stack.FreePort()
	c.Ports[name] = port
	return port, err
}
