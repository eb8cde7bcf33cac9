package auth

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"
)

// SaslauthdSettings is the `authentication.saslauthd` section. Cyrus's saslauthd runs PAM on the
// gateway's behalf, so the gateway links no C library and needs no access to /etc/shadow.
type SaslauthdSettings struct {
	Socket  string `yaml:"socket"`  // usually /run/saslauthd/mux
	Service string `yaml:"service"` // the file in /etc/pam.d; kitsune by default
	Realm   string `yaml:"realm"`
}

const (
	saslauthdTimeout  = 10 * time.Second // PAM delays a refusal by a few seconds
	saslauthdMaxField = 256
)

func (s *SaslauthdSettings) validate() error {
	if s.Socket == "" {
		return errors.New("set socket, such as /run/saslauthd/mux")
	}
	return nil
}

func (s *SaslauthdSettings) checkPassword(ctx context.Context, user, password string) (string, error) {
	var request []byte
	for _, field := range []string{user, password, cmp.Or(s.Service, "kitsune"), s.Realm} {
		// saslauthd reads each field as a C string, and would check only what precedes a NUL.
		if len(field) > saslauthdMaxField || strings.Contains(field, "\x00") {
			return "", fmt.Errorf("a field holds NUL or is over saslauthd's limit of %d bytes", saslauthdMaxField)
		}
		request = append(binary.BigEndian.AppendUint16(request, uint16(len(field))), field...)
	}
	answer, err := s.ask(ctx, request)
	if err != nil {
		return "", outageError{err}
	}
	if verdict, _, _ := strings.Cut(answer, " "); verdict != "OK" {
		return "", fmt.Errorf("refused with %.200q", answer)
	}
	return user, nil
}

// ask does not stop when ctx does: once a guess is on its way, its verdict must reach the throttle.
func (s *SaslauthdSettings) ask(ctx context.Context, request []byte) (string, error) {
	dialer := net.Dialer{Deadline: time.Now().Add(saslauthdTimeout)}
	conn, err := dialer.DialContext(ctx, "unix", s.Socket)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(dialer.Deadline); err != nil {
		return "", err
	}
	if _, err := conn.Write(request); err != nil {
		return "", err
	}
	var size uint16
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return "", err
	}
	answer := make([]byte, size)
	_, err = io.ReadFull(conn, answer)
	return string(answer), err
}
