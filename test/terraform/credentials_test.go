package terraform_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"math/big"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// keyPair always gives the same certificate and key for a seed, since plans are compared.
func keyPair(seed int) (certificate, key string) {
	private := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{byte(seed)}, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(nil, template, template, private.Public(), private))})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
}

func keytabOf(name, realm string) string {
	keys := keytab.New()
	err := keys.AddEntry(name, realm, "password", time.Unix(0, 0), 1, etypeID.AES256_CTS_HMAC_SHA1_96)
	return base64.StdEncoding.EncodeToString(must(must(keys, err).Marshal()))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
