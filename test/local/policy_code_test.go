package local

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const (
	codeRefusal = "loads or runs code"
	reflectCall = "reflect('java.lang.Math', 'abs', -7)"
	hiveReflect = "'org.apache.hadoop.hive.ql.udf.generic.GenericUDFReflect'"
)

func (g policyStack) noCodeWhenShared(t *testing.T) {
	require.NoError(t, g.Apply(t.Context(), api.ConfigAllowlist{Name: "code-when-shared", Match: forUsers("coder"), AllowCode: new(true)}))
	s := g.Session(t, "coder", nil)
	for _, sql := range []string{
		"ADD JAR /nowhere/x.jar",
		"add   files '/nowhere/x'",
		"ADD ARCHIVE /nowhere/x.zip",
		"CREATE TEMPORARY FUNCTION f AS 'a.Class' USING JAR '/nowhere/x.jar'",
		"CREATE OR REPLACE TEMPORARY FUNCTION f AS " + hiveReflect,
		"SELECT TRANSFORM(id) USING 'cat' AS x FROM range(1)",
		"FROM range(1) MAP id USING 'cat' AS x",
		"SELECT (SELECT max(x) FROM (SELECT TRANSFORM(id) USING 'cat' AS x FROM range(1)))",
		"CACHE TABLE cached AS SELECT TRANSFORM(id) USING 'cat' AS x FROM range(1)",
		"SELECT " + reflectCall,
		"SELECT `JAVA_METHOD`('java.lang.Math', 'abs', -7)",
		"SELECT try_reflect('java.lang.Math', 'abs', -7)",
		"SELECT IDENTIFIER('ref' || 'lect')('java.lang.Math', 'abs', -7)",
		"WITH t AS (SELECT transform(array(1), x -> " + reflectCall + ") AS a) SELECT * FROM t",
		"VALUES (" + reflectCall + ")",
		"SELECT 1 LIMIT int(" + reflectCall + ")",
		"DECLARE OR REPLACE v STRING DEFAULT " + reflectCall,
		"CREATE OR REPLACE TEMPORARY VIEW v AS SELECT " + reflectCall + " AS x",
		"CREATE OR REPLACE TEMPORARY FUNCTION viaSQL() RETURNS STRING RETURN " + reflectCall,
	} {
		for _, nested := range nestings(sql) {
			assertRefused(t, s, nested, codeRefusal)
		}
	}
	assert.Contains(t, fmt.Sprint(stack.Query(t, s, "EXPLAIN COST SELECT "+reflectCall)), codeRefusal, "EXPLAIN reports errors as its result")

	// Dropping the guarded function must not uncover Spark's own.
	_, _ = s.Query(t.Context(), "DROP TEMPORARY FUNCTION reflect")
	for _, qualifier := range []string{"", "builtin.", "system.builtin.", "default."} {
		_, err := s.Query(t.Context(), "SELECT "+qualifier+reflectCall)
		assert.Error(t, err, qualifier)
	}

	stack.Query(t, s, "CREATE TEMPORARY FUNCTION twice(x INT) RETURNS INT RETURN 2 * x")
	assert.Equal(t, [][]any{{int64(4), "ADD JAR reflect()"}}, stack.Query(t, s, "SELECT twice(2), 'ADD JAR reflect()'"), "SQL that only looks like code")
}

// What a user with the grant leaves in the metastore must not carry the grant to others.
func (g policyStack) codeNeedsGrant(t *testing.T) {
	s := g.Session(t, "solo-coder", nil)
	assertRefused(t, s, "SELECT "+reflectCall, codeRefusal)

	grant := api.ConfigAllowlist{Name: "code", Match: forUsers("solo-coder"), AllowCode: new(true)}
	require.NoError(t, g.Apply(t.Context(), grant))
	stack.Query(t, s, "CREATE VIEW reflecting AS SELECT "+reflectCall+" AS x")
	stack.Query(t, s, "CREATE VIEW transforming AS SELECT TRANSFORM(7) USING 'cat' AS x")
	stack.Query(t, s, "CREATE FUNCTION innocent AS "+hiveReflect)
	stack.Query(t, s, "CREATE FUNCTION wrapping() RETURNS STRING RETURN "+reflectCall)
	uses := []string{"SELECT * FROM reflecting", "SELECT * FROM transforming", "SELECT innocent('java.lang.Math', 'abs', -7)", "SELECT wrapping()"}
	other := g.Session(t, "alice", nil)
	for _, sql := range uses {
		assert.Equal(t, [][]any{{"7"}}, stack.Query(t, s, sql), sql)
		assertRefused(t, other, sql, codeRefusal)
	}

	grant.AllowCode = new(false)
	require.NoError(t, g.Apply(t.Context(), grant))
	for _, sql := range uses {
		assertRefused(t, s, sql, codeRefusal)
	}
}
