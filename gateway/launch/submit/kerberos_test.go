package submit_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
)

func TestAMergedKrb5ConfNeedsNoOtherFile(t *testing.T) {
	dir := t.TempDir()
	base, parts := filepath.Join(dir, "krb5.conf"), filepath.Join(dir, "parts")
	require.NoError(t, submit.WriteFiles(dir, map[string][]byte{
		"krb5.conf": []byte("Managed by Puppet\n[libdefaults]\nincludedir " + parts + "/\n default_realm = HADOOP"),
	}))
	require.NoError(t, submit.WriteFiles(parts, map[string][]byte{
		"a.conf": []byte("[realms]\nHADOOP = {\n}\ninclude " + base), "a.conf.bak": []byte("[old]\n"),
	}))
	own := map[string][]byte{policy.Krb5File: []byte("[domain_realm]\nb = KAFKA\n")}

	merged, err := submit.WithKrb5Conf(own, base)
	require.NoError(t, err)
	assert.Equal(t, "[domain_realm]\nb = KAFKA\n[libdefaults]\n[realms]\nHADOOP = {\n}\n[realms]\n[libdefaults]\ndefault_realm = HADOOP\n", string(merged[policy.Krb5File]))
	assert.Equal(t, "[domain_realm]\nb = KAFKA\n", string(own[policy.Krb5File]), "all engines of a pool share the launch")

	_, err = submit.WithKrb5Conf(own, filepath.Join(dir, "missing"))
	assert.ErrorContains(t, err, "missing")
}
