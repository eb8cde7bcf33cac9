package sasl

import (
	"errors"
	"strings"
)

// errActAs refuses SASL's own way to impersonate, which would bypass the gateway's rules.
var errActAs = errors.New("the SASL authorization identity differs from the user: to act as someone else, set hive.server2.proxy.user")

// Plain is the PLAIN mechanism (RFC 4616) over a function that checks the credentials.
type Plain func(user, password string) error

// Step implements [Mechanism].
func (check Plain) Step(response []byte) (challenge []byte, done bool, err error) {
	fields := strings.SplitN(string(response), "\x00", 4)
	if len(fields) != 3 {
		return nil, false, errors.New("a SASL PLAIN response must be an identity, a user and a password separated by NUL")
	}
	if fields[0] != "" && fields[0] != fields[1] {
		return nil, false, errActAs
	}
	err = check(fields[1], fields[2])
	return nil, err == nil, err
}
