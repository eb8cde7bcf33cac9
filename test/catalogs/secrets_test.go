//go:build linux

package catalogs

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func (s *suite) secrets(t *testing.T) {
	hidden := func(where, text string) {
		t.Helper()
		require.NotEmpty(t, text, where)
		if i := strings.Index(text, marker); i >= 0 {
			t.Errorf("%s shows a secret: %s", where, text[max(0, i-200):i+len(marker)])
		}
	}
	keys := []string{
		"spark.sql.catalog.crm.password", "spark.sql.catalog.ice_jdbc.jdbc.password", "spark.sql.catalog.ice_rest.credential",
		"spark.hadoop.fs.s3a.bucket.lake.secret.key",
	}
	all := run(t, s.alice, "SET")
	hidden("SET", all)
	statements := []string{"SET -v", "SET fs.s3a.bucket.lake.secret.key", "DESCRIBE NAMESPACE EXTENDED ice_rest.web", "DESCRIBE NAMESPACE EXTENDED crm.public"}
	for _, key := range keys {
		assert.Contains(t, all, key+" *********(redacted)")
		statements = append(statements, "SET "+key, "SELECT '${"+key+"}'", "SELECT '${hiveconf:"+key+"}'")
	}
	for _, table := range []string{"crm.public.customers", "ice_jdbc.web.visits", "ice_rest.web.visits", "lake.web.visits", "spark_catalog.sales.orders", "spark_catalog.sales.plain"} {
		for _, form := range []string{"DESCRIBE EXTENDED ", "SHOW TBLPROPERTIES ", "SHOW CREATE TABLE ", "EXPLAIN EXTENDED SELECT * FROM ", "EXPLAIN FORMATTED SELECT * FROM "} {
			statements = append(statements, form+table)
		}
		statements = append(statements, "EXPLAIN EXTENDED INSERT INTO "+table+" SELECT * FROM "+table)
	}
	for _, sql := range statements {
		rows, err := s.alice.Query(t.Context(), sql)
		shown, _ := json.Marshal(rows)
		if err != nil {
			shown = []byte(err.Error())
		}
		hidden(sql, string(shown))
	}
	// Hadoop expands the reference, and then quotes the value that it cannot use.
	quoted := refusal(t, s.alice, "CREATE TEMPORARY VIEW v USING csv OPTIONS (path 'odd://x/y', 'fs.odd.impl' '${fs.s3a.bucket.delta.secret.key}')")
	assert.Contains(t, quoted, "(secret)")
	hidden("an error", quoted)

	for _, e := range s.engines(t) {
		assert.NoFileExists(t, filepath.Join(s.gateway.DataDir, "engines", e.ID, "spark.properties"), "SQL could read it")
	}
	processes, err := s.gateway.Processes()
	require.NoError(t, err)
	require.NotEmpty(t, processes)
	for _, p := range processes {
		hidden("argv", p.Command)
	}
	route, err := s.gateway.API.Route(t.Context(), api.RouteRequest{User: "alice"})
	require.NoError(t, err)
	assert.Equal(t, "(secret)", route.EngineConf[keys[0]])
	catalogs, err := api.For[api.Catalog](s.gateway.API).List(t.Context(), "")
	require.NoError(t, err)
	shown, _ := json.Marshal([]any{route, catalogs})
	hidden("the API", string(shown))

	files := []string{filepath.Join(s.workspace, "terraform.tfstate"), filepath.Join(s.gateway.DataDir, "store.db")}
	require.NoError(t, filepath.WalkDir(s.gateway.Dir, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.Type().IsRegular() && (filepath.Ext(path) == ".log" || strings.Contains(path, "audit")) {
			files = append(files, path)
		}
		return nil
	}))
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		hidden(file, file+string(text))
	}
}

func (s *suite) change(t *testing.T) {
	s.terraform(t, "plan", "-detailed-exitcode")
	err := api.For[api.Catalog](s.gateway.API).Delete(t.Context(), "crm", "")
	require.ErrorContains(t, err, `catalog "crm" is in use by engine pool "lake"`)

	s.variables(t, "mistyped"+marker, 2)
	assert.Contains(t, s.terraform(t, "plan"), `This change replaces`)
	_, err = s.gateway.Terraform(t.Context(), s.workspace, "apply", "-auto-approve", "-no-color")
	require.Error(t, err)
	said := strings.Join(strings.Fields(err.Error()), " ")
	assert.Contains(t, said, `catalog "crm" failed at the hop "credentials"`)
	assert.NotContains(t, said, marker)
	assert.Equal(t, "[[2]]", run(t, s.bob, "SELECT count(*) FROM crm.public.customers"), "an open session keeps its engine")
}
