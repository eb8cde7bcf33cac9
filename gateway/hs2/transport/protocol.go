package transport

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
)

// protocol is what a client speaks, as its first byte shows.
type protocol int

const (
	unknownProtocol protocol = iota
	saslProtocol
	bareProtocol   // Thrift with no SASL and no frames: NOSASL
	framedProtocol // Thrift's framed transport, which HiveServer2 does not use
	httpProtocol
	grpcProtocol // HTTP/2
	tlsProtocol
	proxyProtocol
)

const tlsHandshakeRecord = 0x16

func (c *conn) detect() error {
	if _, err := c.reader.Peek(1); err != nil {
		return err
	}
	start, _ := c.reader.Peek(c.reader.Buffered())
	switch first := start[0]; {
	case first == sasl.Start:
		c.protocol = saslProtocol
	case first == thriftVersion>>24:
		c.protocol = bareProtocol
	case first == 0:
		c.protocol = framedProtocol
	case first == tlsHandshakeRecord:
		c.protocol = tlsProtocol
	case bytes.HasPrefix(start, []byte("PROXY ")) || bytes.HasPrefix(start, []byte("\r\n\r\n\x00")):
		c.protocol = proxyProtocol
	case bytes.HasPrefix(start, []byte("PRI ")):
		c.protocol = grpcProtocol
	case first >= 'A' && first <= 'Z':
		c.protocol = httpProtocol
	default:
		c.protocol = unknownProtocol
	}
	return nil
}

// speaks says what a client must change, if the listener does not speak its protocol.
func (l *listener) speaks(p protocol) error {
	switch {
	case p == tlsProtocol:
		return errors.New("this listener does not use TLS: remove " + l.tlsParameter(" from "))
	case p == proxyProtocol:
		return errors.New("a PROXY header came from a peer that this listener's trusted_proxies and proxy_protocol do not allow to send one")
	case l.IsConnect():
		return speaksConnect(p)
	case p == grpcProtocol:
		return errors.New("this listener speaks HiveServer2: Spark Connect clients need one with transport: connect")
	case l.http != nil && p == httpProtocol, l.http == nil && p == saslProtocol:
		return nil
	case l.http != nil:
		return fmt.Errorf("this listener speaks HTTP: add transportMode=http;httpPath=%s to the JDBC URL", l.HTTPPath)
	case p == bareProtocol && l.AllowNoSASL:
		return nil
	case p == bareProtocol:
		return errors.New("this listener requires SASL: remove auth=noSasl from the JDBC URL, or set allow_nosasl on the listener")
	case p == httpProtocol:
		return errors.New("this listener speaks HiveServer2's binary transport, not HTTP: remove transportMode=http from the JDBC URL")
	}
	return errors.New("this listener speaks HiveServer2's binary transport, which begins with a SASL login")
}

// tlsParameter names what turns TLS on in this listener's clients, and where it goes.
func (l *listener) tlsParameter(preposition string) string {
	if l.IsConnect() {
		return "use_ssl=true" + preposition + "the connection string"
	}
	return "ssl=true" + preposition + "the JDBC URL"
}

// refusal returns cause in the form that a client of p shows to its user.
func (p protocol) refusal(cause error) []byte {
	text := "Kitsune: " + cause.Error()
	switch p {
	case saslProtocol:
		return sasl.Refusal(text)
	case bareProtocol:
		return appendException(nil, text)
	case framedProtocol:
		return withHeader(appendException(make([]byte, frameHeaderSize), text))
	case httpProtocol:
		status := "400 Bad Request"
		if errors.Is(cause, errFull) {
			status = "503 Service Unavailable"
		}
		return fmt.Appendf(nil, "HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n", status, len(text)+1, text)
	case tlsProtocol:
		return []byte{0x15, 3, 3, 0, 2, 2, 40} // a fatal handshake_failure alert, which has no room for text
	default:
		return []byte(text + "\n")
	}
}
