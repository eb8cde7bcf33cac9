package main

import (
	"bufio"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
)

func TestValuesStayTextInEveryFormat(t *testing.T) {
	for flags, want := range map[*sqlFlags]string{
		{format: "CSV"}:               "'=a,b\n'=1+1,-1.5\n\"\",\n\"x,\"\"\n\x1b[2J\",NaN\n00ff,1000000000\n",
		{format: "csv", rawCSV: true}: "=a,b\n=1+1,-1.5\n\"\",\n\"x,\"\"\n\x1b[2J\",NaN\n00ff,1000000000\n",
		{format: "table"}:             "=a            b\n=1+1          -1.5\n              NULL\nx,\"\\n\\x1b[2J  NaN\n00ff          1000000000\n",
		{json: true}: `{"=a":"=1+1","b":"-1.5"}` + "\n" + `{"=a":"","b":null}` + "\n" + `{"=a":"x,\"\n\u001b[2J","b":"NaN"}` + "\n" +
			`{"=a":"00ff","b":1000000000}` + "\n",
	} {
		var out strings.Builder
		format, err := flags.formatter(bufio.NewWriter(&out))
		require.NoError(t, err)
		rows := [][]any{{"=1+1", "-1.5"}, {"", nil}, {"x,\"\n\x1b[2J", math.NaN()}, {[]byte{0, 255}, 1e9}}
		require.NoError(t, format([]hs2client.Column{{Name: "=a"}, {Name: "b"}}, rows, true))
		assert.Equal(t, want, out.String())
	}
}

func TestJSONLosesNoColumnOfARepeatedName(t *testing.T) {
	var out strings.Builder
	columns := []hs2client.Column{{Name: "a"}, {Name: "a"}, {Name: "a_2"}, {Name: "a"}}
	require.NoError(t, writeJSON(bufio.NewWriter(&out), columns, [][]any{{1, 2, 3, 4}}))
	assert.JSONEq(t, `{"a":1,"a_3":2,"a_2":3,"a_4":4}`, out.String())
}

func TestAPasswordNeverLeavesTheHostInTheClear(t *testing.T) {
	t.Setenv("KITSUNE_PASSWORD", "secret")
	_, err := (&sqlFlags{address: "gateway.example.com:10009"}).options()
	assert.ErrorContains(t, err, "add --tls")
}

func TestAPasswordFileReadsAsAnEditorWroteIt(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte("\ufeff open sesame \r\n"), 0o600))
	o, err := (&sqlFlags{address: "localhost:10009", passwordFile: file}).options()
	require.NoError(t, err)
	assert.Equal(t, " open sesame ", o.Password)
}

func TestDoctorCallsAGatewayOnEveryInterfaceByItsHostsName(t *testing.T) {
	host, err := os.Hostname()
	require.NoError(t, err)
	for listen, want := range map[string]string{":443": host, "0.0.0.0:443": host, "[::]:443": host, "sql.example.com:443": "sql.example.com"} {
		assert.Equal(t, "https://"+want+":443", endpointOf(admin.Settings{Listen: listen, TLS: new(tlsfiles.Settings)}))
	}
	assert.Equal(t, api.DefaultEndpoint, endpointOf(admin.Settings{}))
}
