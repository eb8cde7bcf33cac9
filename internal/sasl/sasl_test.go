package sasl

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// marked is a security context whose tokens are a message behind S, if sealed, or I.
type marked struct{}

func (marked) Wrap(dst, message []byte, seal bool) ([]byte, error) {
	return slices.Concat(dst, map[bool][]byte{true: {'S'}, false: {'I'}}[seal], message), nil
}

func (marked) Unwrap(token []byte) ([]byte, bool, error) {
	if len(token) == 0 {
		return nil, false, errors.New("empty token")
	}
	return token[1:], token[0] == 'S', nil
}

func script(mechanism string, responses ...string) []byte {
	input := message(Start, []byte(mechanism))
	for _, response := range responses {
		input = append(input, message(ok, []byte(response))...)
	}
	return input
}

// run serves input. The password is "secret", and the tickets are "mutual" and "one-way".
func run(input []byte, offer ...QOP) (output []byte, layer *Layer, err error) {
	gssapi := &GSSAPI{Offer: offer, Accept: func(token []byte) (Accepted, error) {
		reply, known := map[string][]byte{"mutual": []byte("proof"), "one-way": nil}[string(token)]
		if !known {
			return Accepted{}, errors.New("bad ticket")
		}
		return Accepted{Context: marked{}, Reply: reply, Names: []string{"alice"}}, nil
	}}
	plain := Plain(func(_, password string) error {
		if password != "secret" {
			return errors.New("bad password")
		}
		return nil
	})
	var out bytes.Buffer
	err = Negotiate(bytes.NewReader(input), &out, func(name string) (Mechanism, error) {
		if name == "GSSAPI" {
			return gssapi, nil
		}
		return plain, nil
	})
	return out.Bytes(), gssapi.Layer(), err
}

func TestPlain(t *testing.T) {
	for _, status := range []byte{ok, complete} {
		for _, response := range []string{"\x00alice\x00secret", "alice\x00alice\x00secret"} {
			output, _, err := run(append(script("PLAIN"), message(status, []byte(response))...))
			require.NoError(t, err)
			assert.Equal(t, message(complete, nil), output)
		}
	}
}

func TestGSSAPI(t *testing.T) {
	output, layer, err := run(script("GSSAPI", "mutual", "", "I\x04\x01\x00\x00alice"), Auth, AuthConf)
	require.NoError(t, err)
	assert.Equal(t, slices.Concat(message(ok, []byte("proof")), message(ok, []byte("I\x05\xff\xff\xff")), message(complete, nil)), output)
	assert.Equal(t, 1<<16-wrapOverhead, layer.MaxMessage)
	_, err = layer.Unwrap([]byte("Imessage"))
	require.ErrorContains(t, err, "unencrypted")

	output, layer, err = run(script("GSSAPI", "one-way", "I\x01\x00\x00\x00"), Auth)
	require.NoError(t, err)
	assert.Equal(t, slices.Concat(message(ok, []byte("I\x01\x00\x00\x00")), message(complete, nil)), output)
	assert.Nil(t, layer)
}

func TestRefusals(t *testing.T) {
	for want, input := range map[string][]byte{
		"bad password":              script("PLAIN", "\x00alice\x00guess"),
		"separated by NUL":          script("PLAIN", "\x00alice\x00secret\x00"),
		"hive.server2.proxy.user":   script("PLAIN", "root\x00alice\x00secret"),
		"instead of START":          message(ok, nil),
		`status 3: "gave up"`:       append(script("PLAIN"), Refusal("gave up")...),
		"not a SASL status":         append(script("PLAIN"), message(9, nil)...),
		"bad ticket":                script("GSSAPI", "forged"),
		"sasl_qop is [auth-conf]":   script("GSSAPI", "one-way", "I\x01\x00\x00\x00"),
		"protection 0x05":           script("GSSAPI", "one-way", "I\x05\x01\x00\x00"),
		"below the minimum":         script("GSSAPI", "one-way", "I\x04\x00\x00\x01"),
		"too short":                 script("GSSAPI", "one-way", "I\x04"),
		"differs from the user: to": script("GSSAPI", "one-way", "I\x04\x01\x00\x00root"),
	} {
		_, _, err := run(input, AuthConf)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzNegotiate(f *testing.F) {
	f.Add(script("PLAIN", "\x00alice\x00secret"))
	f.Add(script("GSSAPI", "mutual", "", "I\x04\x01\x00\x00alice"))
	f.Fuzz(func(t *testing.T, input []byte) {
		if _, layer, err := run(input, Auth, AuthInt, AuthConf); err == nil {
			require.Regexp(t, "secret|mutual|one-way", string(input))
			require.True(t, layer == nil || layer.MaxMessage > 0)
		}
	})
}
