package kerberos

import (
	"crypto/aes"
	"crypto/hmac"
	"errors"
	"fmt"
	"hash"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/common"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/types"
)

// keys is the AES encryption of RFC 3962 and RFC 8009 for one key and usage. gokrb5 derives the
// working keys again for each message, which a client that makes a round trip for each row cannot
// afford, so they are derived here once.
type keys struct {
	etype      etype.EType
	encryption []byte
	integrity  hash.Hash
	signing    hash.Hash
	macSize    int
	macsCipher bool // RFC 8009 authenticates the ciphertext, and RFC 3962 the plaintext
}

func deriveKeys(key types.EncryptionKey, usage uint32) (*keys, error) {
	k := &keys{}
	switch key.KeyType {
	case etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA1_96:
	case etypeID.AES128_CTS_HMAC_SHA256_128, etypeID.AES256_CTS_HMAC_SHA384_192:
		k.macsCipher = true
	default:
		return nil, fmt.Errorf("the session key has encryption type %d, and only AES is accepted: enable AES for the service's account", key.KeyType)
	}
	var err error
	if k.etype, err = crypto.GetEtype(key.KeyType); err != nil {
		return nil, err
	}
	ke, errE := k.etype.DeriveKey(key.KeyValue, common.GetUsageKe(usage))
	ki, errI := k.etype.DeriveKey(key.KeyValue, common.GetUsageKi(usage))
	kc, errC := k.etype.DeriveKey(key.KeyValue, common.GetUsageKc(usage))
	k.encryption, k.macSize = ke, k.etype.GetHMACBitLength()/8
	k.integrity, k.signing = hmac.New(k.etype.GetHashFunc(), ki), hmac.New(k.etype.GetHashFunc(), kc)
	return k, errors.Join(errE, errI, errC)
}

func (k *keys) checksum(message, trailer []byte) []byte { return k.mac(k.signing, message, trailer) }

// encrypt appends the encryption of message and trailer to dst.
func (k *keys) encrypt(dst, message, trailer []byte) ([]byte, error) {
	plain := slices.Concat(random(aes.BlockSize), message, trailer)
	_, cipher, err := k.etype.EncryptData(k.encryption, plain)
	if err != nil {
		return nil, err
	}
	return append(append(dst, cipher...), k.tag(plain, cipher)...), nil
}

func (k *keys) decrypt(data []byte) ([]byte, error) {
	end := len(data) - k.macSize
	if end < aes.BlockSize+headerSize {
		return nil, errAltered
	}
	plain, err := k.etype.DecryptData(k.encryption, data[:end:end])
	if err != nil || !hmac.Equal(data[end:], k.tag(plain, data[:end])) {
		return nil, errAltered
	}
	return plain[aes.BlockSize:], nil
}

func (k *keys) tag(plain, cipher []byte) []byte {
	if k.macsCipher {
		var iv [aes.BlockSize]byte
		return k.mac(k.integrity, iv[:], cipher)
	}
	return k.mac(k.integrity, plain, nil)
}

func (k *keys) mac(h hash.Hash, first, second []byte) []byte {
	h.Reset()
	h.Write(first)
	h.Write(second)
	return h.Sum(nil)[:k.macSize]
}
