package kafka

import (
	"encoding/json"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/cluster"
)

func (b *broker) onYARN(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	hadoop, err := cluster.Start(ctx)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, hadoop.Close(t.Failed())) })
	require.NoError(t, os.CopyFS(filepath.Join(hadoop.Dir, "conf", "jars"), os.DirFS(b.jars)))
	g, err := hadoop.StartGateway(ctx)
	require.NoError(t, err)
	t.Cleanup(g.API.Close)

	workspace := t.TempDir()
	require.NoError(t, os.CopyFS(workspace, os.DirFS("testdata")))
	_, err = g.Terraform(ctx, workspace, "init")
	require.NoError(t, err)
	apply := func(principal, keytab string) error {
		_, err := g.Terraform(ctx, workspace, "apply", "-auto-approve", "-no-color",
			"-var=broker="+b.sasl, "-var=kdc="+b.kdc, "-var=ca="+b.ca.CertFile, "-var=principal="+principal, "-var=keytab="+keytab)
		return err
	}

	t.Run("the gateway's keytab is refused", func(t *testing.T) {
		err := apply("kitsune/localhost@KITSUNE.TEST", filepath.Join(hadoop.Dir, "keys", "kitsune", "keytab"))
		require.Error(t, err)
		assert.Contains(t, strings.Join(strings.Fields(err.Error()), " "), "which no engine may have")
		_, err = g.Terraform(ctx, workspace, "destroy", "-auto-approve", "-var=broker=a", "-var=kdc=a", "-var=ca="+b.ca.CertFile,
			"-var=principal="+principal, "-var=keytab="+filepath.Join(b.dir, "sql.keytab"))
		require.NoError(t, err)
	})

	require.NoError(t, apply(principal, filepath.Join(b.dir, "sql.keytab")))
	t.Run("wait_for_ready has run an engine", func(t *testing.T) {
		var reply struct {
			Apps struct{ App []struct{ User string } }
		}
		require.NoError(t, hadoop.YARN(ctx, "/apps", &reply))
		require.Len(t, reply.Apps.App, 1)
		assert.Equal(t, "svc-analysts", reply.Apps.App[0].User, "the cluster's proof_user")
		assert.NotContains(t, read(t, filepath.Join(workspace, "terraform.tfstate")), b.keytab(t, "sql"))
	})

	s, err := hs2client.Open(ctx, g.SQL, hs2client.Options{User: "alice", Password: "alice-pw"})
	require.NoError(t, err)
	defer s.Conn.Close()
	t.Run("a topic in one realm joins a table in another", func(t *testing.T) {
		stack.Query(t, s, "CREATE TABLE customers USING parquet LOCATION '/user/alice/customers' AS VALUES (1, 'Ann'), (2, 'Ben') AS t(id, name)")
		assert.Equal(t, [][]any{{"Ann", int64(90)}, {"Ben", int64(60)}}, stack.Query(t, s, `
			SELECT name, sum(value::string::int) FROM events.orders JOIN customers ON key::string::int = id GROUP BY name ORDER BY name`))

		body, err := hadoop.HDFS(ctx, "GET", "/user/alice/customers?op=GETFILESTATUS")
		require.NoError(t, err)
		var table struct{ FileStatus struct{ Owner string } }
		require.NoError(t, json.Unmarshal([]byte(body), &table))
		assert.Equal(t, "alice", table.FileStatus.Owner)
	})
	t.Run("containers have a merged krb5.conf and only Kafka's keys", func(t *testing.T) {
		files := func(name string) string {
			out, err := hadoop.Exec(ctx, "nodemanager", "find", "/var/yarn/usercache/alice/filecache", "-name", name, "-exec", "cat", "{}", "+")
			require.NoError(t, err)
			return out
		}
		assert.Regexp(t, `(?s)KAFKA.TEST = \{.*KITSUNE.TEST = \{`, files("krb5.conf"))
		assert.Contains(t, files("*keytab"), "KAFKA.TEST")
		assert.NotContains(t, files("*keytab"), "KITSUNE.TEST")
	})
	t.Run("YARN's logs of the driver and the executor have no secret", func(t *testing.T) {
		assert.Contains(t, failure(t, s, "SELECT raise_error(concat('denied: marker', '-licence', id)) FROM range(1)"), "denied: (secret)0")
		logs := func(text string) []string {
			out, _ := hadoop.Exec(ctx, "nodemanager", "grep", "-rlF", text, "/logs") // it fails if it finds nothing
			return strings.Fields(out)
		}
		assert.GreaterOrEqual(t, len(logs("denied: (secret)0")), 2)
		assert.Empty(t, logs("marker-licence"))
	})
}
