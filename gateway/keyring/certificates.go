package keyring

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	gatewayName  = "gateway.kitsune"
	engineSuffix = ".engine.kitsune"
)

// EngineCredentials is what one engine holds, in PEM. It proves that engine's identity to a
// gateway and opens nothing else: engines trust only the gateways' authority, which is not the one
// that issued it.
type EngineCredentials struct {
	Certificate      string `json:"certificate"`
	Key              string `json:"key"`
	GatewayAuthority string `json:"gateway_authority"`
	GatewayName      string `json:"gateway_name"`
}

// Authority is the mutual TLS between gateways and engines under one root key. Every node derives
// the same one, so certificates are neither stored nor exchanged.
type Authority struct {
	// KeyID names the root key, so that an engine stays reachable after a rotation.
	KeyID string

	engines, gateways tls.Certificate
	gateway           tls.Certificate
	engineRoots       *x509.CertPool
}

// Authority returns the authority of the key with this id, or of the current key for "".
func (r *Keyring) Authority(keyID string) (*Authority, error) {
	for _, k := range r.keys {
		if keyID != "" && keyID != k.id() {
			continue
		}
		a := &Authority{KeyID: k.id(), engines: k.root("engines"), gateways: k.root("gateways"), engineRoots: x509.NewCertPool()}
		a.gateway = issue(a.gateways, gatewayName)
		a.engineRoots.AddCert(a.engines.Leaf)
		return a, nil
	}
	return nil, fmt.Errorf("key %s is not in this gateway's keyring", keyID)
}

// Issue makes the credentials of one engine.
func (a *Authority) Issue(engineID string) EngineCredentials {
	cert := issue(a.engines, engineID+engineSuffix)
	return EngineCredentials{
		Certificate:      encode("CERTIFICATE", cert.Leaf.Raw),
		Key:              encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(cert.PrivateKey))),
		GatewayAuthority: encode("CERTIFICATE", a.gateways.Leaf.Raw),
		GatewayName:      gatewayName,
	}
}

// Dialer returns the TLS settings that reach this engine and no other.
func (a *Authority) Dialer(engineID string) *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		ServerName:   engineID + engineSuffix,
		RootCAs:      a.engineRoots,
		Certificates: []tls.Certificate{a.gateway},
	}
}

// Listener returns the TLS settings that admit engines alone. EngineID says which one called.
func (a *Authority) Listener() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    a.engineRoots,
		Certificates: []tls.Certificate{a.gateway},
	}
}

// Peers returns the TLS settings of both ends of a connection between gateway nodes. It trusts
// every key, since a rotation reaches the nodes one by one.
func (r *Keyring) Peers() *tls.Config {
	roots := x509.NewCertPool()
	for _, k := range r.keys {
		roots.AddCert(k.root("gateways").Leaf)
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		ServerName:   gatewayName,
		RootCAs:      roots,
		ClientCAs:    roots,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		Certificates: []tls.Certificate{issue(r.keys[0].root("gateways"), gatewayName)},
	}
}

// EngineID returns the engine at the other end of a connection that Listener accepted.
func EngineID(state tls.ConnectionState) (string, error) {
	if len(state.VerifiedChains) > 0 {
		if id, ok := strings.CutSuffix(state.VerifiedChains[0][0].Subject.CommonName, engineSuffix); ok {
			return id, nil
		}
	}
	return "", errors.New("the peer has no engine certificate")
}

func (k key) root(name string) tls.Certificate {
	var private *ecdsa.PrivateKey
	// About one seed in four billion is past the curve's order.
	for try := byte(0); private == nil; try++ {
		private, _ = ecdsa.ParseRawPrivateKey(elliptic.P256(), k.derive("authority/"+name, []byte{try}))
	}
	self := template("Kitsune " + name)
	self.IsCA, self.BasicConstraintsValid, self.KeyUsage = true, true, x509.KeyUsageCertSign
	return sign(self, private, tls.Certificate{Leaf: self, PrivateKey: private})
}

func issue(root tls.Certificate, name string) tls.Certificate {
	leaf := template(name)
	leaf.DNSNames = []string{name}
	leaf.KeyUsage = x509.KeyUsageDigitalSignature
	leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	return sign(leaf, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), root)
}

// template does not expire: an engine's name is worthless once it has stopped, and removing a key
// from the keyring revokes all that it issued.
func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Unix(0, 0),
		NotAfter:  time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
	}
}

func sign(cert *x509.Certificate, private *ecdsa.PrivateKey, root tls.Certificate) tls.Certificate {
	der := must(x509.CreateCertificate(rand.Reader, cert, root.Leaf, private.Public(), root.PrivateKey))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: must(x509.ParseCertificate(der))}
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
