package sasl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// QOP is a quality of protection: what GSSAPI does to the messages that follow the login. Its
// values are the protocol's bits.
type QOP byte

// The qualities of protection.
const (
	Auth     QOP = 1 // nothing
	AuthInt  QOP = 2 // signs them
	AuthConf QOP = 4 // encrypts them
)

var qopNames = map[QOP]string{Auth: "auth", AuthInt: "auth-int", AuthConf: "auth-conf"}

func (q QOP) String() string {
	if name, known := qopNames[q]; known {
		return name
	}
	return fmt.Sprintf("%#02x", byte(q))
}

// UnmarshalText reads auth, auth-int or auth-conf.
func (q *QOP) UnmarshalText(text []byte) error {
	for value, name := range qopNames {
		if strings.EqualFold(name, string(text)) {
			*q = value
			return nil
		}
	}
	return fmt.Errorf("%q is not a quality of protection: use auth, auth-int or auth-conf", text)
}

const (
	maxToken = 1<<24 - 1 // the most that the protocol's 3-byte field can say
	minToken = 512

	// wrapOverhead bounds what wrapping adds to a message.
	wrapOverhead = 128
)

// Context is an established GSS-API security context.
type Context interface {
	// Wrap appends to dst a token that signs message and, if seal is set, hides it.
	Wrap(dst, message []byte, seal bool) ([]byte, error)
	// Unwrap verifies the peer's next token, which it may overwrite.
	Unwrap(token []byte) (message []byte, sealed bool, err error)
}

// Accepted is the outcome of checking a client's first GSS-API token.
type Accepted struct {
	Context Context
	Reply   []byte   // proves the server to the client; empty if the client did not ask
	Names   []string // the ways in which the client may name itself
}

// GSSAPI is the GSSAPI mechanism (RFC 4752). It serves one login.
type GSSAPI struct {
	Accept func(token []byte) (Accepted, error)
	Offer  []QOP

	accepted Accepted
	offered  bool
	layer    *Layer
}

// Step implements [Mechanism].
func (g *GSSAPI) Step(response []byte) (challenge []byte, done bool, err error) {
	if g.offered {
		err = g.readChoice(response)
		return nil, err == nil, err
	}
	if g.accepted.Context == nil {
		if g.accepted, err = g.Accept(response); err != nil || len(g.accepted.Reply) > 0 {
			return g.accepted.Reply, false, err
		}
	}
	g.offered = true
	var offer uint32
	for _, q := range g.Offer {
		offer |= uint32(q) << 24
		if q != Auth {
			offer |= maxToken
		}
	}
	challenge, err = g.accepted.Context.Wrap(nil, binary.BigEndian.AppendUint32(nil, offer), false)
	return challenge, false, err
}

func (g *GSSAPI) readChoice(token []byte) error {
	choice, _, err := g.accepted.Context.Unwrap(token)
	if err != nil {
		return fmt.Errorf("read the client's quality of protection: %w", err)
	}
	if len(choice) < 4 {
		return errors.New("the client's choice of a quality of protection is too short")
	}
	qop, size := QOP(choice[0]), int(binary.BigEndian.Uint32(choice)&maxToken)
	actAs := strings.TrimSuffix(string(choice[4:]), "\x00")
	switch {
	case !slices.Contains(g.Offer, qop):
		return fmt.Errorf("the client chose the quality of protection %v, and this listener's sasl_qop is %v", qop, g.Offer)
	case actAs != "" && !slices.Contains(g.accepted.Names, actAs):
		return errActAs
	case qop == Auth:
		return nil
	case size < minToken:
		return fmt.Errorf("the client's SASL buffer of %d bytes is below the minimum of %d", size, minToken)
	}
	g.layer = &Layer{context: g.accepted.Context, seal: qop == AuthConf, MaxMessage: size - wrapOverhead}
	return nil
}

// Layer returns the protection that was agreed, or nil for [Auth].
func (g *GSSAPI) Layer() *Layer { return g.layer }

// Layer protects the frames of a connection.
type Layer struct {
	MaxMessage int // the most that one token may carry to the peer

	context Context
	seal    bool
}

// Wrap appends the token for message to dst.
func (l *Layer) Wrap(dst, message []byte) ([]byte, error) {
	return l.context.Wrap(dst, message, l.seal)
}

// Unwrap returns the message in the peer's next token, which it may overwrite.
func (l *Layer) Unwrap(token []byte) ([]byte, error) {
	message, sealed, err := l.context.Unwrap(token)
	if err == nil && l.seal && !sealed {
		return nil, errors.New("the peer agreed to auth-conf and sent an unencrypted message")
	}
	return message, err
}
