package hs2client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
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

// socket is the binary transport, with SASL's frames or without.
type socket struct {
	net.Conn
	framed bool
	layer  *sasl.Layer // nil unless Kerberos protects the frames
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
		if err := s.authenticate(o); err != nil {
			return nil, errors.Join(fmt.Errorf("authenticate: %w", err), conn.Close())
		}
	}
	return s, nil
}

func (s *socket) authenticate(o Options) error {
	if o.Kerberos == nil {
		return sasl.Initiate(s, "PLAIN", sasl.Password{User: o.User, Password: o.password()})
	}
	ticket, err := o.Kerberos()
	if err == nil {
		err = sasl.Initiate(s, "GSSAPI", ticket)
		s.layer = ticket.Layer()
	}
	return err
}

func (s *socket) send(_ context.Context, message []byte) (err error) {
	if s.layer != nil {
		if size := len(message) - frameHeader; size > s.layer.MaxMessage {
			return fmt.Errorf("a call of %d bytes is over the %d that Kerberos can protect", size, s.layer.MaxMessage)
		}
		if message, err = s.layer.Wrap(make([]byte, frameHeader), message[frameHeader:]); err != nil {
			return err
		}
	}
	if s.framed {
		binary.BigEndian.PutUint32(message, uint32(len(message)-frameHeader))
	} else {
		message = message[frameHeader:]
	}
	_, err = s.Write(message)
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
	if err != nil || s.layer == nil {
		return dst[:len(dst)+n], err
	}
	message, err := s.layer.Unwrap(dst[len(dst) : len(dst)+n])
	return append(dst, message...), err
}

const maxFrame = 256 << 20

func (s *socket) interrupt() { _ = s.SetDeadline(time.Unix(1, 0)) }

// web is the HTTP transport.
type web struct {
	client  http.Client
	url     string
	options Options
	body    bytes.Buffer
}

func newWeb(address string, o Options) link {
	jar, _ := cookiejar.New(nil) // fails only on options
	scheme := "http"
	if o.TLS != nil {
		scheme = "https"
	}
	return &web{
		client:  http.Client{Jar: jar, Transport: &http.Transport{TLSClientConfig: o.TLS}},
		url:     scheme + "://" + address + "/" + strings.Trim(cmp.Or(o.HTTPPath, "cliservice"), "/"),
		options: o,
	}
}

func (w *web) send(ctx context.Context, message []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(message[frameHeader:]))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-thrift")
	if err := w.authorize(request); err != nil {
		return err
	}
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

// authorize makes a new Kerberos token each time, since a server accepts one only once.
func (w *web) authorize(request *http.Request) error {
	if w.options.Kerberos == nil {
		request.SetBasicAuth(w.options.User, w.options.password())
		return nil
	}
	ticket, err := w.options.Kerberos()
	if err == nil {
		request.Header.Set("Authorization", "Negotiate "+base64.StdEncoding.EncodeToString(ticket.Token))
	}
	return err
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
