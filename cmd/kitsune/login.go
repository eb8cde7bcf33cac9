package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/textfile"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
)

const connectTimeout = time.Minute

func (f *sqlFlags) options() (o hs2client.Options, err error) {
	o = hs2client.Options{User: f.user, Password: os.Getenv("KITSUNE_PASSWORD"), FetchSize: fetchSize, Config: map[string]string{"use:database": f.database}}
	if me, err := user.Current(); err == nil {
		o.User = cmp.Or(o.User, me.Username)
	}
	if f.proxyUser != "" {
		o.Config["hive.server2.proxy.user"] = f.proxyUser
	}
	for prefix, pairs := range map[string][]string{"set:hiveconf:": f.conf, "set:hivevar:": f.vars} {
		for _, pair := range pairs {
			key, value, ok := strings.Cut(pair, "=")
			if !ok {
				return o, fmt.Errorf("%q is not key=value", pair)
			}
			o.Config[prefix+key] = value
		}
	}
	if f.http || f.httpPath != "" {
		o.Transport, o.HTTPPath = hs2client.HTTP, f.httpPath
	}
	if f.passwordFile != "" {
		password, err := os.ReadFile(f.passwordFile)
		if err != nil {
			return o, err
		}
		o.Password = textfile.Password(password)
	}
	host, _, err := net.SplitHostPort(f.address)
	switch {
	case err != nil:
		return o, fmt.Errorf("--address %q is not HOST:PORT", f.address)
	case f.tls || f.caFile != "":
		var trusting func(string) *tls.Config
		if trusting, err = tlsfiles.Client(f.caFile, slog.New(slog.DiscardHandler)); err == nil {
			o.TLS = trusting(host)
		}
	case api.IsLoopback(host):
	case f.principal == "" && o.Password != "", f.principal != "" && o.Transport == hs2client.HTTP:
		err = fmt.Errorf("the credentials would reach %s unencrypted: add --tls", host)
	}
	if err != nil || f.principal == "" {
		return o, err
	}
	ticket, err := kerberos.FromCache(strings.Replace(f.principal, "/_HOST", "/"+strings.ToLower(host), 1))
	if err != nil {
		return o, fmt.Errorf("%w [layer: login]", err)
	}
	o.Kerberos = ticket.Open
	return o, nil
}

// open names the layer of a failure that comes before the gateway can name it.
func (f *sqlFlags) open(ctx context.Context) (*hs2client.Session, error) {
	o, err := f.options()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	s, err := hs2client.Open(ctx, f.address, o)
	if _, answered := errors.AsType[*hs2client.Error](err); err == nil || answered {
		return s, err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted || notTLS:
		return nil, fmt.Errorf("%w; check --tls, --ca-file and the certificate's names [layer: tls]", err)
	case network != nil && network.Op == "dial":
		return nil, fmt.Errorf("%w; check --address and that the gateway is running [layer: network]", err)
	}
	return nil, fmt.Errorf("%w; check the user and password or --principal, and that --tls and --http suit the listener [layer: login]", err)
}
