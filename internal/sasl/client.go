package sasl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Initiate is the client's side of [Negotiate]. The mechanism's first Step gets no challenge, and
// it reports done with its last response. If the server refuses, the error is its words.
func Initiate(rw io.ReadWriter, name string, mechanism Mechanism) error {
	var challenge []byte
	for out := message(Start, []byte(name)); ; out = nil {
		response, done, err := mechanism.Step(challenge)
		if err != nil {
			return err
		}
		var status byte = ok
		if done {
			status = complete
		}
		if _, err := rw.Write(append(out, message(status, response)...)); err != nil {
			return err
		}
		switch status, challenge, err = read(rw); {
		case err != nil:
			return err
		case status != ok && status != complete:
			return errors.New(string(challenge))
		case done != (status == complete):
			return fmt.Errorf("the server does not follow the steps of SASL %s", name)
		case done:
			return nil
		}
	}
}

// Password is the client's side of [Plain].
type Password struct{ User, Password string }

// Step implements [Mechanism].
func (p Password) Step([]byte) (response []byte, done bool, err error) {
	return []byte("\x00" + p.User + "\x00" + p.Password), true, nil
}

// Ticket is the client's side of [GSSAPI]. It serves one login, insists that the server prove
// itself, and takes the strongest protection on offer.
type Ticket struct {
	Token  []byte
	Verify func(reply []byte) (Context, error)

	sent    bool
	context Context
	layer   *Layer
}

// Step implements [Mechanism].
func (t *Ticket) Step(challenge []byte) (response []byte, done bool, err error) {
	if !t.sent {
		t.sent = true
		return t.Token, false, nil
	}
	if t.context == nil {
		t.context, err = t.Verify(challenge)
		return nil, false, err
	}
	offer, _, err := t.context.Unwrap(challenge)
	if err != nil {
		return nil, false, fmt.Errorf("read the server's qualities of protection: %w", err)
	}
	for _, qop := range []QOP{AuthConf, AuthInt, Auth} {
		if len(offer) != 4 || QOP(offer[0])&qop == 0 {
			continue
		}
		choice := uint32(qop) << 24
		if qop != Auth {
			choice |= maxToken
			t.layer = &Layer{context: t.context, seal: qop == AuthConf, MaxMessage: int(binary.BigEndian.Uint32(offer)&maxToken) - wrapOverhead}
		}
		response, err = t.context.Wrap(nil, binary.BigEndian.AppendUint32(nil, choice), false)
		return response, true, err
	}
	return nil, false, errors.New("the server offers no known quality of protection")
}

// Layer returns the protection that was agreed, or nil for [Auth].
func (t *Ticket) Layer() *Layer { return t.layer }
