// Package keyring holds the gateway's root secrets and derives every other key from them: the keys
// that sign handles and cookies, seal stored secrets and issue engine certificates. It knows
// nothing of what is signed or sealed.
//
// The file has one Base64 key on each line. The first signs and seals; all of them verify and
// unseal, which is what makes rotation possible.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/safefile"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/textfile"
)

const (
	keyBytes = 32
	// minMAC is the shortest prefix of a signature that Verify accepts.
	minMAC = 16
)

// Keyring is safe for concurrent use.
type Keyring struct{ keys []key }

type key []byte

// Open reads a keyring, first creating it with one random key if there is none.
func Open(path string) (*Keyring, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		fresh := make([]byte, keyBytes)
		rand.Read(fresh)
		text = fmt.Appendf(nil, "# Kitsune keyring. The first key signs and seals; all verify and unseal.\n%s\n",
			base64.StdEncoding.EncodeToString(fresh))
		err = safefile.Write(path, text)
	}
	if err != nil {
		return nil, fmt.Errorf("keyring: %w", err)
	}
	ring := &Keyring{}
	for number, line := range textfile.Lines(text) {
		k, err := base64.StdEncoding.DecodeString(line)
		if err != nil || len(k) < keyBytes {
			return nil, fmt.Errorf("keyring %s, line %d: a key is at least %d random bytes in Base64", path, number, keyBytes)
		}
		ring.keys = append(ring.keys, k)
	}
	if len(ring.keys) == 0 {
		return nil, fmt.Errorf("keyring %s has no key: restore it, or delete it to start afresh and lose stored secrets", path)
	}
	return ring, nil
}

// IDs names the keys without revealing them. The first is the one that signs.
func (r *Keyring) IDs() []string {
	ids := make([]string, len(r.keys))
	for i, k := range r.keys {
		ids[i] = k.id()
	}
	return ids
}

// Sign returns a 32-byte signature that holds for this purpose alone.
func (r *Keyring) Sign(purpose string, data []byte) []byte {
	return r.keys[0].derive("sign/"+purpose, data)
}

// Verify checks a signature, or its first 16 or more bytes, against every key.
func (r *Keyring) Verify(purpose string, data, mac []byte) bool {
	if len(mac) < minMAC || len(mac) > sha256.Size {
		return false
	}
	for _, k := range r.keys {
		if hmac.Equal(mac, k.derive("sign/"+purpose, data)[:len(mac)]) {
			return true
		}
	}
	return false
}

// Seal encrypts and authenticates data for one purpose.
func (r *Keyring) Seal(purpose string, plain []byte) []byte {
	return r.keys[0].cipher(purpose).Seal(nil, nil, plain, nil)
}

// Unseal reverses Seal with whichever key fits.
func (r *Keyring) Unseal(purpose string, sealed []byte) ([]byte, error) {
	for _, k := range r.keys {
		if plain, err := k.cipher(purpose).Open(nil, nil, sealed, nil); err == nil {
			return plain, nil
		}
	}
	return nil, errors.New("no key in the keyring opens this secret: restore the keyring that sealed it, or set the secret again")
}

func (k key) derive(purpose string, data []byte) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write(append([]byte(purpose), 0))
	mac.Write(data)
	return mac.Sum(nil)
}

func (k key) id() string { return hex.EncodeToString(k.derive("id", nil)[:8]) }

func (k key) cipher(purpose string) cipher.AEAD {
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(k.derive("seal/"+purpose, nil)))))
}

// must is for cryptographic calls that fail only on arguments that this package never passes.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
