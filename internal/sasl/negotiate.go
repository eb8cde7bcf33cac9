// Package sasl is both sides of the exchange that opens a Thrift SASL connection, and of the
// PLAIN and GSSAPI mechanisms. It owns their wire formats and must not know how a password or a
// ticket is checked.
package sasl

import (
	"encoding/binary"
	"fmt"
	"io"
)

// Each message of the exchange is a status, a 4-byte length and a payload.
const (
	Start    = 1 // the first byte that a SASL client sends
	ok       = 2
	bad      = 3
	complete = 5

	// maxPayload leaves room for Active Directory's largest tickets, which are 64 KiB.
	maxPayload = 128 << 10
)

// Mechanism is one login in progress.
type Mechanism interface {
	// Step takes the peer's next message and returns the answer. A server's is done once the client is in.
	Step(response []byte) (challenge []byte, done bool, err error)
}

// Negotiate runs the exchange with the mechanism that choose returns for the client's request.
// It sends nothing about an error: the caller says what the client may know, with [Refusal].
func Negotiate(r io.Reader, w io.Writer, choose func(name string) (Mechanism, error)) error {
	status, name, err := read(r)
	if err != nil {
		return err
	}
	if status != Start {
		return fmt.Errorf("the SASL exchange began with status %d instead of START", status)
	}
	mechanism, err := choose(string(name))
	if err != nil {
		return err
	}
	for {
		status, response, err := read(r)
		if err != nil {
			return err
		}
		// Java marks its last response COMPLETE, where Python and Go mark it OK.
		if status != ok && status != complete {
			return fmt.Errorf("the client ended the SASL exchange with status %d: %.200q", status, response)
		}
		challenge, done, err := mechanism.Step(response)
		if err != nil {
			return err
		}
		if done {
			_, err = w.Write(message(complete, challenge))
			return err
		}
		if _, err = w.Write(message(ok, challenge)); err != nil {
			return err
		}
	}
}

// Refusal is the message that ends an exchange and shows text to the client's user.
func Refusal(text string) []byte { return message(bad, []byte(text)) }

func message(status byte, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{status}, uint32(len(payload))), payload...)
}

func read(r io.Reader) (status byte, payload []byte, err error) {
	var header [5]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	status, size := header[0], binary.BigEndian.Uint32(header[1:])
	if status < Start || status > complete {
		return 0, nil, fmt.Errorf("%#02x is not a SASL status", status)
	}
	if size > maxPayload {
		return 0, nil, fmt.Errorf("a SASL login message of %d bytes is over the limit of %d", size, maxPayload)
	}
	payload = make([]byte, size)
	_, err = io.ReadFull(r, payload)
	return status, payload, err
}
