package hs2client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"time"
)

// link carries messages to a server and back.
type link interface {
	// send sends a message, which starts after frameHeader spare bytes.
	send(ctx context.Context, message []byte) error
	// receive appends more of the reply to dst.
	receive(dst []byte) ([]byte, error)
	// interrupt fails the exchange under way.
	interrupt()
	io.Closer
}

const frameHeader = 4

// The status bytes of SASL negotiation.
const (
	saslStart    = 1
	saslComplete = 5
)

// socket is the binary transport, with SASL's frames or without.
type socket struct {
	net.Conn
	framed bool
	header [frameHeader]byte
}

func dialSocket(ctx context.Context, address string, o Options) (link, error) {
	dial := (&net.Dialer{}).DialContext
	if o.TLS != nil {
		dial = (&tls.Dialer{Config: o.TLS}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn, framed: o.Transport == Binary}
	if s.framed {
		defer context.AfterFunc(ctx, s.interrupt)()
		if err := s.authenticate(o.User, o.password()); err != nil {
			return nil, errors.Join(fmt.Errorf("authenticate as %q: %w", o.User, err), conn.Close())
		}
	}
	return s, nil
}

func (s *socket) authenticate(user, password string) error {
	step := func(dst []byte, status byte, payload string) []byte {
		return append(binary.BigEndian.AppendUint32(append(dst, status), uint32(len(payload))), payload...)
	}
	if _, err := s.Write(step(step(nil, saslStart, "PLAIN"), saslComplete, "\x00"+user+"\x00"+password)); err != nil {
		return err
	}
	var status [1]byte
	if _, err := io.ReadFull(s, status[:]); err != nil {
		return err
	}
	payload, err := s.receive(nil)
	if err == nil && status[0] != saslComplete {
		return errors.New(string(payload))
	}
	return err
}

func (s *socket) send(_ context.Context, message []byte) error {
	if s.framed {
		binary.BigEndian.PutUint32(message, uint32(len(message)-frameHeader))
	} else {
		message = message[frameHeader:]
	}
	_, err := s.Write(message)
	return err
}

func (s *socket) receive(dst []byte) ([]byte, error) {
	if !s.framed {
		dst = slices.Grow(dst, 64<<10)
		n, err := s.Read(dst[len(dst):cap(dst)])
		return dst[:len(dst)+n], err
	}
	if _, err := io.ReadFull(s, s.header[:]); err != nil {
		return dst, err
	}
	size := int(binary.BigEndian.Uint32(s.header[:]))
	if size > maxFrame {
		return dst, fmt.Errorf("the server announced a frame of %d bytes: is this its SASL port?", size)
	}
	dst = slices.Grow(dst, size)
	n, err := io.ReadFull(s, dst[len(dst):len(dst)+size])
	return dst[:len(dst)+n], err
}

const maxFrame = 256 << 20

func (s *socket) interrupt() { _ = s.SetDeadline(time.Unix(1, 0)) }

// web is the HTTP transport.
type web struct {
	client         http.Client
	url            string
	user, password string
	body           bytes.Buffer
}

func newWeb(address string, o Options) link {
	jar, _ := cookiejar.New(nil) // fails only on options
	scheme := "http"
	if o.TLS != nil {
		scheme = "https"
	}
	return &web{
		client: http.Client{Jar: jar, Transport: &http.Transport{TLSClientConfig: o.TLS}},
		url:    scheme + "://" + address + "/cliservice",
		user:   o.User, password: o.password(),
	}
}

func (w *web) send(ctx context.Context, message []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(message[frameHeader:]))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-thrift")
	request.SetBasicAuth(w.user, w.password)
	response, err := w.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	w.body.Reset()
	if _, err := w.body.ReadFrom(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(w.body.Bytes()))
	}
	return nil
}

func (w *web) receive(dst []byte) ([]byte, error) {
	if w.body.Len() == 0 {
		return dst, io.ErrUnexpectedEOF
	}
	return append(dst, w.body.Next(w.body.Len())...), nil
}

// interrupt has nothing to do, since a request ends with its context.
func (*web) interrupt() {}

func (w *web) Close() error {
	w.client.CloseIdleConnections()
	return nil
}
