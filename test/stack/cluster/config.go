package cluster

import (
	"bytes"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html"
	"io/fs"
	random "math/rand/v2"
	"net"
	"os"
	"path"
	"path/filepath"
	"strings"
	"text/template"

	"golang.org/x/crypto/bcrypt"
)

// Every file is a template. Those for Hadoop are kept as "key = value" lines and written as XML.
//
//go:embed files/conf
var configuration embed.FS

// Ports are taken from below the range that the kernel gives to outgoing connections, which could
// otherwise take one before its service has started.
const firstPort, portCount = 20000, 12000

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
	taken := map[int]bool{}
	for _, port := range c.Ports {
		taken[port] = true
	}
	for _, offset := range random.Perm(portCount) {
		port := firstPort + offset
		if taken[port] {
			continue
		}
		if l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}); err == nil {
			c.Ports[name] = port
			return port, l.Close()
		}
	}
	return 0, errors.New("no port is free")
}
