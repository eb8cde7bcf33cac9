package kerberos

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// The layouts of RFC 4121: the authenticator's checksum, and the header of a wrap token, which is
// 05 04, flags, FF, an extra count, a rotation count and a sequence number.
const (
	gssChecksumSize = 24
	gssFlagsAt      = 20
	gssMutual       = 2

	headerSize = 16
	extraAt    = 4
	rotationAt = 6
	sequenceAt = 8

	flagFromAcceptor   = 1
	flagSealed         = 2
	flagAcceptorSubkey = 4
)

// Context protects the messages of one connection, which must arrive once and in order. It is not
// safe for concurrent use.
type Context struct {
	out, in direction
}

// direction is the keys and the position of the tokens that flow one way.
type direction struct {
	*keys
	flags byte
	next  uint64
}

// establish makes the context for a verified request, and the AP-REP if the client asked for one.
// An AP-REP carries a fresh key, so a recording of the rest of the login is of no use, even against
// a gateway whose replay cache never saw it.
func establish(request *messages.APReq) (c *Context, answer []byte, err error) {
	a, sessionKey := &request.Authenticator, request.Ticket.DecryptedEncPart.Key
	key := sessionKey
	if len(a.SubKey.KeyValue) > 0 {
		key = a.SubKey
	}
	var part messages.EncAPRepPart
	if isSet(request.APOptions, flags.APOptionMutualRequired) || a.Cksum.Checksum[gssFlagsAt]&gssMutual != 0 {
		part = messages.EncAPRepPart{
			CTime: a.CTime, Cusec: a.Cusec, SequenceNumber: int64(binary.BigEndian.Uint32(random(4))>>2) + 1,
			Subkey: types.EncryptionKey{KeyType: key.KeyType, KeyValue: random(len(key.KeyValue))},
		}
		if answer, err = marshalReply(part, sessionKey); err != nil {
			return nil, nil, fmt.Errorf("make the AP-REP: %w", err)
		}
	} else {
		part.SequenceNumber = a.SeqNumber
	}
	c, err = acceptorContext(key, a.SeqNumber, part)
	return c, answer, err
}

// acceptorContext starts from the client's key and first number, and what the acceptor answered.
func acceptorContext(key types.EncryptionKey, first int64, answer messages.EncAPRepPart) (c *Context, err error) {
	// Some encode a sequence number as a negative one.
	c = &Context{out: direction{flags: flagFromAcceptor, next: uint64(uint32(answer.SequenceNumber))}, in: direction{next: uint64(uint32(first))}}
	if len(answer.Subkey.KeyValue) > 0 {
		key = answer.Subkey
		c.out.flags |= flagAcceptorSubkey
		c.in.flags |= flagAcceptorSubkey
	}
	if c.out.keys, err = deriveKeys(key, keyusage.GSSAPI_ACCEPTOR_SEAL); err != nil {
		return nil, err
	}
	c.in.keys, err = deriveKeys(key, keyusage.GSSAPI_INITIATOR_SEAL)
	return c, err
}

func marshalReply(part messages.EncAPRepPart, key types.EncryptionKey) ([]byte, error) {
	plain, err := asn1.Marshal(part)
	if err != nil {
		return nil, err
	}
	sealed, err := crypto.GetEncryptedData(asn1tools.AddASNAppTag(plain, asnAppTag.EncAPRepPart), key, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	reply, err := asn1.Marshal(messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP, EncPart: sealed})
	return asn1tools.AddASNAppTag(reply, asnAppTag.APREP), err
}

func random(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.Read(b) // never fails
	return b
}

// header returns the header of the next token, with both counts zero.
func (d *direction) header(sealed bool) []byte {
	h := [headerSize]byte{5, 4, d.flags, 0xff}
	if sealed {
		h[2] |= flagSealed
	}
	binary.BigEndian.PutUint64(h[sequenceAt:], d.next)
	return h[:]
}

// Wrap appends to dst a token that signs message and, if seal is set, hides it.
func (c *Context) Wrap(dst, message []byte, seal bool) ([]byte, error) {
	header := c.out.header(seal)
	c.out.next++
	if seal {
		return c.out.encrypt(append(dst, header...), message, header)
	}
	checksum := c.out.checksum(message, header)
	binary.BigEndian.PutUint16(header[extraAt:], uint16(len(checksum)))
	return append(append(append(dst, header...), message...), checksum...), nil
}

var errAltered = errors.New("a Kerberos-protected message was altered or cut short")

// Unwrap verifies the peer's next token and returns the message in it.
func (c *Context) Unwrap(token []byte) (message []byte, sealed bool, err error) {
	if len(token) <= headerSize {
		return nil, false, errAltered
	}
	sealed = token[2]&flagSealed != 0
	header, body := c.in.header(sealed), token[headerSize:]
	if !bytes.Equal(token[:extraAt], header[:extraAt]) {
		return nil, false, fmt.Errorf("a message begins with %x, which is not the peer's Kerberos wrap token", token[:extraAt])
	}
	if n := binary.BigEndian.Uint64(token[sequenceAt:]); n != c.in.next {
		return nil, false, fmt.Errorf("a Kerberos-protected message was repeated or lost: got number %d, expected %d", n, c.in.next)
	}
	// Windows rotates the body to the right, to bring the trailer next to the header.
	if n := int(binary.BigEndian.Uint16(token[rotationAt:])) % len(body); n > 0 {
		body = slices.Concat(body[n:], body[:n])
	}
	extra := int(binary.BigEndian.Uint16(token[extraAt:]))

	if sealed {
		plain, err := c.in.decrypt(body)
		if err != nil {
			return nil, false, err
		}
		copy(header[extraAt:rotationAt], token[extraAt:])
		padded, intact := bytes.CutSuffix(plain, header)
		if !intact || extra > len(padded) {
			return nil, false, errAltered
		}
		message = padded[:len(padded)-extra]
	} else {
		end := len(body) - extra
		if end < 0 || !hmac.Equal(body[end:], c.in.checksum(body[:end], header)) {
			return nil, false, errAltered
		}
		message = body[:end]
	}
	c.in.next++
	return message, sealed, nil
}
