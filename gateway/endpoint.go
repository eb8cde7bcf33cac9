package gateway

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

// endpoint is what a client must know to reach a listener.
type endpoint struct {
	host, port string
	tls        bool
	httpPath   string // empty for the binary transport
	principal  string // only if Kerberos is the one way in, since a driver that has it tries no other
}

func (g *Gateway) endpoint(listener int, advertise string, login *auth.Authenticator) (e endpoint, err error) {
	l := g.settings.Listeners[listener]
	e.tls = l.TLS != nil || l.ProxyEndsTLS
	if strings.EqualFold(l.Transport, "http") {
		e.httpPath = strings.Trim(cmp.Or(l.HTTPPath, "cliservice"), "/")
	}
	if login, err = login.Only(l.Methods); err == nil && login.Accepts(auth.Kerberos) && !login.AcceptsSecrets() && !login.Accepts(auth.Certificate) {
		e.principal = g.settings.Authentication.Kerberos.Principals[0]
	}
	e.host, e.port, err = advertised(advertise, g.sql.Addrs()[listener])
	return e, err
}

// jdbcURLs returns one for each HiveServer2 listener whose address can be told.
func (g *Gateway) jdbcURLs(login *auth.Authenticator) (urls []string) {
	for i, l := range g.settings.Listeners {
		e, err := g.endpoint(i, "", login)
		if err != nil || l.IsConnect() {
			continue
		}
		url := "jdbc:hive2://" + net.JoinHostPort(e.host, e.port) + "/default"
		if e.tls {
			url += ";ssl=true"
		}
		if e.httpPath != "" {
			url += ";transportMode=http;httpPath=" + e.httpPath
		}
		if e.principal != "" {
			url += ";principal=" + e.principal
		}
		urls = append(urls, url)
	}
	return urls
}

// advertised completes a host or host:port, which may be empty, from the address that is bound.
func advertised(typed string, bound net.Addr) (host, port string, err error) {
	if host, port, err = net.SplitHostPort(bound.String()); err != nil {
		return "", "", err
	}
	if h, p, err := net.SplitHostPort(typed); err == nil {
		host, port = h, p
	} else if typed != "" {
		host = strings.Trim(typed, "[]")
	} else if net.ParseIP(host).IsUnspecified() {
		if host, err = os.Hostname(); err != nil {
			return "", "", err
		}
	}
	if host == "" || port == "" || strings.Trim(port, "0123456789") != "" || strings.ContainsAny(host, "/;=, ") || net.ParseIP(host).IsUnspecified() {
		return "", "", fmt.Errorf("%q is not a host or host:port that others can dial", typed)
	}
	return host, port, nil
}
