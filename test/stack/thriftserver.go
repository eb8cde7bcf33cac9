package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// ThriftServer is Spark's own HiveServer2, which the gateway is compared with.
type ThriftServer struct {
	Address string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// SharedCatalog returns the Spark settings that give another Spark the tables of a session's engine.
func SharedCatalog(ctx context.Context, s *hs2client.Session) (map[string]string, error) {
	conf := map[string]string{}
	for _, key := range []string{"spark.hadoop.hive.metastore.uris", "spark.sql.warehouse.dir"} {
		rows, err := s.Query(ctx, "SET "+key)
		if err != nil {
			return nil, err
		}
		conf[key] = fmt.Sprint(rows[0][1])
	}
	return conf, nil
}

// LaunchThriftServer starts the server on loopback with the given Spark settings, and returns as
// soon as it accepts connections. Its files go in dir. The caller must Close it.
func LaunchThriftServer(ctx context.Context, dir string, conf map[string]string) (*ThriftServer, error) {
	env, err := sparkEnv()
	if err != nil {
		return nil, err
	}
	submit, err := tools.Spark.Program(ctx, "spark-submit")
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	log, err := os.CreateTemp(dir, "thrift-server-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	settings := map[string]string{
		"spark.master": "local[*]", "spark.ui.enabled": "false", "spark.log.level": "WARN", "spark.local.dir": dir,
		"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
		"spark.hadoop.hive.exec.scratchdir": filepath.Join(dir, "scratch"),
	}
	maps.Copy(settings, conf)
	args := []string{"--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"}
	for key, value := range settings {
		args = append(args, "--conf", key+"="+value)
	}
	args = append(args, "spark-internal", "--hiveconf", "hive.server2.thrift.bind.host=127.0.0.1",
		"--hiveconf", "hive.server2.thrift.port="+strconv.Itoa(port), "--hiveconf", "hive.server2.enable.doAs=false")

	s := &ThriftServer{loopback(port), exec.CommandContext(context.WithoutCancel(ctx), submit, args...), make(chan struct{})}
	s.cmd.Dir, s.cmd.Env, s.cmd.SysProcAttr = dir, slices.Concat(os.Environ(), env, []string{"SPARK_LOCAL_IP=127.0.0.1"}), StopWithParent()
	s.cmd.Stdout, s.cmd.Stderr = log, log
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = s.cmd.Wait() // It ends by being killed, or its log says why.
		close(s.exited)
	}()
	if err := s.await(ctx); err != nil {
		s.Close()
		text, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("start Spark Thrift Server: %w\n%s", err, text)
	}
	return s, nil
}

func (s *ThriftServer) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*startTimeout)
	defer cancel()
	for {
		if conn, err := hs2client.Dial(ctx, s.Address, hs2client.Options{User: "probe"}); err == nil {
			return conn.Close()
		}
		select {
		case <-s.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// Close kills the server and waits for it.
func (s *ThriftServer) Close() {
	_ = s.cmd.Process.Kill() // It fails only if the process has gone.
	<-s.exited
}
