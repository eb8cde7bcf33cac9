package transport

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/pires/go-proxyproto"
)

func (l *listener) trusts(peer netip.Addr) bool {
	return slices.ContainsFunc(l.TrustedProxies, func(n Network) bool { return n.Contains(peer) })
}

// addressOf returns an address in the one spelling that rules and the throttle compare.
func addressOf(a net.Addr) netip.Addr {
	tcp, _ := a.(*net.TCPAddr)
	return tcp.AddrPort().Addr().Unmap().WithZone("")
}

// readProxyHeader requires the header. Were it optional, a client behind a proxy that adds none
// could send its own.
func (c *conn) readProxyHeader() error {
	if err := c.detect(); err != nil {
		return err
	}
	header, err := proxyproto.Read(c.reader)
	switch {
	case errors.Is(err, proxyproto.ErrNoProxyProtocol):
		return errors.New("this address is in the listener's trusted_proxies, so its connections must begin with a PROXY protocol header")
	case err != nil:
		return fmt.Errorf("read the PROXY header: %w", err)
	case header.Command.IsLocal(): // the proxy's own health check
		return nil
	}
	if c.client.Address = addressOf(header.SourceAddr); !c.client.Address.IsValid() {
		return errors.New("the PROXY header names no TCP client")
	}
	return nil
}

// forwardedFor returns the client of a request that came from peer. Each proxy appends its own
// peer, so the list is read from the right, and only as long as a trusted proxy wrote it.
func (l *listener) forwardedFor(peer netip.Addr, header http.Header) (netip.Addr, error) {
	if l.ProxyProtocol || !l.trusts(peer) {
		return peer, nil
	}
	values := header.Values("X-Forwarded-For")
	if values == nil {
		return peer, errors.New("this address is in the listener's trusted_proxies, so its requests must carry X-Forwarded-For")
	}
	for _, hop := range slices.Backward(strings.Split(strings.Join(values, ","), ",")) {
		hop = strings.TrimSpace(hop)
		if host, _, err := net.SplitHostPort(hop); err == nil {
			hop = host
		}
		address, err := netip.ParseAddr(strings.Trim(hop, "[]"))
		if err != nil {
			return peer, fmt.Errorf("X-Forwarded-For holds %.60q, which is not an address", hop)
		}
		if peer = address.Unmap().WithZone(""); !l.trusts(peer) {
			break
		}
	}
	return peer, nil
}
