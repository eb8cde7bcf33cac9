package kerberos

import (
	"testing"

	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAuthToLocal(t *testing.T) {
	rs, err := parseRules("RULE:[2:$1@$0]((nn|dn)@HOME)s/.*/hdfs/\r\n"+`
		RULE:[1:$1@$0](.*@AD\.CORP)s/@.*///L
		RULE:[1:$1@$0](.*@PARTNER)s/(.*)@.*/$1_partner/ RULE:[2:$2;$1](admin;.*)s/[a;]/-/g
		RULE:[2:$2.$1](once\..*)s/o/0/
		RULE:[1:$1@$0](.*@RAW)
		DEFAULT`, "HOME")
	require.NoError(t, err)
	for principal, want := range map[string]string{
		"alice@HOME":       "alice",
		"etl/host@HOME":    "etl",
		"dn/host@HOME":     "hdfs",
		"dn2/host@HOME":    "dn2",
		"Alice@AD.CORP":    "alice",
		"bob@PARTNER":      "bob_partner",
		"anna/admin@OTHER": "-dmin--nn-",
		"bob/once@OTHER":   "0nce.bob",
	} {
		name, realm := types.ParseSPNString(principal)
		user, err := rs.apply(name.NameString, realm)
		require.NoError(t, err, principal)
		assert.Equal(t, want, user, principal)
	}
	for _, tt := range [][3]string{
		{"alice", "OTHER", "no auth_to_local rule"},
		{"alice", "AD.CORP.OTHER", "no auth_to_local rule"},
		{"alice", "RAW", "not a short name"},
		{"alice", "OTHER@AD.CORP", "inside a component"},
		{"root@x", "AD.CORP", "inside a component"},
	} {
		_, err := rs.apply([]string{tt[0]}, tt[1])
		assert.ErrorContains(t, err, tt[2], tt)
	}
}

func TestBadRulesAreRefusedAtStart(t *testing.T) {
	for text, want := range map[string]string{
		"DEFAULT RULE:[1:$1": `"RULE:[1:$1" is neither`,
		"RULE:[1:$2]":        "$2 must be",
		"RULE:[1:$1]([a)":    "missing closing ]",
		"RULE:[1:$1]s/(//":   "missing closing )",
	} {
		_, err := parseRules(text, "HOME")
		assert.ErrorContains(t, err, want)
	}
}

func FuzzRules(f *testing.F) {
	f.Add("RULE:[2:$1@$0](.*@R)s/(.)@.*/$1\\$/g/L DEFAULT", "alice", "host")
	f.Fuzz(func(t *testing.T, text, first, second string) {
		if rs, err := parseRules(text, "R"); err == nil {
			if user, err := rs.apply([]string{first, second}, "R"); err == nil {
				require.NotRegexp(t, "^$|[@/]", user)
			}
		}
	})
}
