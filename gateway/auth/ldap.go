package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/reload"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/textfile"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
)

const ldapPageSize = 500

// ldapDirectory checks passwords and looks up groups. Each piece of work has its own connection,
// so none can run under an earlier user's bind.
type ldapDirectory struct {
	LDAPSettings
	servers      []ldapServer
	preferred    atomic.Int64 // the server that last answered
	tls          func(serverName string) *tls.Config
	bindPassword *reload.Value[string]
}

func newLDAP(s LDAPSettings, log *slog.Logger) (d *ldapDirectory, err error) {
	d = &ldapDirectory{LDAPSettings: s.withDefaults()}
	if err := d.validate(); err != nil {
		return nil, err
	}
	if d.servers, err = s.servers(); err != nil {
		return nil, err
	}
	if d.tls, err = tlsfiles.Client(s.CAFile, log); err != nil {
		return nil, err
	}
	if s.BindPasswordFile != "" {
		d.bindPassword, err = reload.Files(log, parseBindPassword, s.BindPasswordFile)
	}
	return d, err
}

func parseBindPassword(files [][]byte) (string, error) {
	password := textfile.Password(files[0])
	if password == "" {
		return "", errors.New("the password is empty")
	}
	return password, nil
}

// checkPassword takes the name from the user's entry. LDAP ignores case and spacing, and " ALICE"
// must not be a second user to whom alice's rules and limits do not apply.
func (d *ldapDirectory) checkPassword(ctx context.Context, user, password string) (name string, err error) {
	err = d.onAnyServer(ctx, func(conn *ldap.Conn) error {
		var err error
		switch {
		case d.Domain != "":
			err = bindUser(conn, user+"@"+d.Domain, password)
		case d.UserDN != "":
			err = bindUser(conn, d.userDN(user), password)
		default:
			err = d.bindSearcher(conn)
		}
		if err != nil {
			return err
		}
		var dn string
		dn, name, err = d.findUser(conn, user)
		switch {
		case (d.UserDN != "" || d.Domain != "") && errors.Is(err, errUnknownUser):
			return errors.New("the password is right, but the user cannot read their own entry or it does not match user_filter")
		case d.UserDN != "" || err != nil:
			return err
		}
		// Under Domain this binds again, since user@Domain may be another entry than the filter's.
		return bindUser(conn, dn, password)
	})
	return name, err
}

// Groups implements [Directory].
func (d *ldapDirectory) Groups(ctx context.Context, user string) (groups []string, err error) {
	err = d.onAnyServer(ctx, func(conn *ldap.Conn) error {
		if err := d.bindSearcher(conn); err != nil {
			return err
		}
		dn, name, err := d.findUser(conn, user)
		switch {
		case errors.Is(err, errUnknownUser):
			return d.checkGroupsAreVisible(conn)
		case err != nil:
			return err
		case name != user:
			return fmt.Errorf("the directory knows this user as %q: use that name", name)
		}
		filter := strings.NewReplacer("{user}", ldap.EscapeFilter(name), "{dn}", ldap.EscapeFilter(dn)).Replace(d.GroupFilter)
		found, err := conn.SearchWithPaging(&ldap.SearchRequest{
			BaseDN: d.GroupBaseDN, Scope: ldap.ScopeWholeSubtree, Filter: filter, Attributes: []string{d.GroupAttribute},
		}, ldapPageSize)
		if err != nil {
			return outageError{fmt.Errorf("search %s: %w", d.GroupBaseDN, err)}
		}
		for _, entry := range found.Entries {
			groups = append(groups, entry.GetEqualFoldAttributeValues(d.GroupAttribute)...)
		}
		return nil
	})
	slices.Sort(groups)
	return slices.Compact(groups), err
}

// checkGroupsAreVisible tells a user who is not in the directory from a searcher who may not read
// it, to whom a server says the same.
func (d *ldapDirectory) checkGroupsAreVisible(conn *ldap.Conn) error {
	const noAttributes = "1.1"
	found, err := conn.Search(&ldap.SearchRequest{BaseDN: d.GroupBaseDN, Filter: "(objectClass=*)", Attributes: []string{noAttributes}})
	if err != nil || len(found.Entries) == 0 {
		return outageError{errors.Join(fmt.Errorf("%s does not exist, or is hidden from bind_dn %q", d.GroupBaseDN, d.BindDN), err)}
	}
	return nil
}

func (d *ldapDirectory) userDN(user string) string {
	return strings.ReplaceAll(d.UserDN, "{user}", ldap.EscapeDN(user))
}

func (d *ldapDirectory) findUser(conn *ldap.Conn, user string) (dn, name string, err error) {
	request := &ldap.SearchRequest{
		BaseDN: d.UserBaseDN, Scope: ldap.ScopeWholeSubtree, SizeLimit: 2, Attributes: []string{d.UserAttribute},
		Filter: strings.ReplaceAll(d.UserFilter, "{user}", ldap.EscapeFilter(user)),
	}
	if d.UserDN != "" {
		request.BaseDN, request.Scope = d.userDN(user), ldap.ScopeBaseObject
	}
	found, err := conn.Search(request)
	switch {
	case d.UserDN != "" && ldap.IsErrorWithCode(err, ldap.LDAPResultNoSuchObject), err == nil && len(found.Entries) == 0:
		return "", "", errUnknownUser
	case ldap.IsErrorWithCode(err, ldap.LDAPResultSizeLimitExceeded), err == nil && len(found.Entries) > 1:
		return "", "", errors.New("user_filter matches more than one entry")
	case err != nil:
		return "", "", outageError{fmt.Errorf("search %s: %w", request.BaseDN, err)}
	}
	entry := found.Entries[0]
	names := entry.GetEqualFoldAttributeValues(d.UserAttribute)
	if len(names) > 1 {
		names = slices.DeleteFunc(names, func(n string) bool { return !strings.EqualFold(n, user) })
	}
	if len(names) != 1 {
		return "", "", fmt.Errorf("%s has no single %s to name the user by", entry.DN, d.UserAttribute)
	}
	if d.LowercaseNames {
		return entry.DN, strings.ToLower(names[0]), nil
	}
	return entry.DN, names[0], nil
}

func (d *ldapDirectory) bindSearcher(conn *ldap.Conn) error {
	if d.BindDN == "" {
		return nil
	}
	if err := conn.Bind(d.BindDN, d.bindPassword.Get()); err != nil {
		return outageError{fmt.Errorf("bind as bind_dn: %w", err)}
	}
	return nil
}

func bindUser(conn *ldap.Conn, dn, password string) error {
	err := conn.Bind(dn, password)
	if err == nil {
		return nil
	}
	answer, answered := errors.AsType[*ldap.Error](err)
	err = fmt.Errorf("bind as %s: %w", dn, err)
	if !answered || slices.Contains([]uint16{ldap.ErrorNetwork, ldap.LDAPResultBusy, ldap.LDAPResultUnavailable}, answer.ResultCode) {
		return outageError{err}
	}
	return err
}

// onAnyServer runs work on one server after another until one gives an answer, good or bad.
func (d *ldapDirectory) onAnyServer(ctx context.Context, work func(*ldap.Conn) error) error {
	var outages []error
	first := int(d.preferred.Load())
	for i := range d.servers {
		at := (first + i) % len(d.servers)
		err := d.onServer(ctx, d.servers[at], work)
		if outcomeOf(err) != unavailable {
			d.preferred.Store(int64(at))
			return err
		}
		outages = append(outages, fmt.Errorf("the LDAP server %s: %w", d.servers[at].address, err))
	}
	return errors.Join(outages...)
}

// onServer does not stop when ctx does: once a guess is on its way, its verdict must reach the throttle.
func (d *ldapDirectory) onServer(ctx context.Context, server ldapServer, work func(*ldap.Conn) error) error {
	dialer := net.Dialer{Deadline: time.Now().Add(time.Duration(d.Timeout))}
	socket, err := dialer.DialContext(ctx, "tcp", server.address)
	if err != nil {
		return outageError{err}
	}
	defer socket.Close()
	if err := socket.SetDeadline(dialer.Deadline); err != nil {
		return outageError{err}
	}
	if server.ldaps {
		secure := tls.Client(socket, d.tls(server.host))
		if err := secure.HandshakeContext(ctx); err != nil {
			return outageError{err}
		}
		socket = secure
	}
	conn := ldap.NewConn(socket, server.ldaps)
	conn.Start()
	defer conn.Close()
	if d.StartTLS && !server.ldaps {
		if err := conn.StartTLS(d.tls(server.host)); err != nil {
			return outageError{fmt.Errorf("StartTLS: %w", err)}
		}
	}
	return work(conn)
}
