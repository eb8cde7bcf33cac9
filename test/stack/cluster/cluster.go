// Package cluster runs a kerberized Hadoop and a gateway in containers: a KDC, ZooKeeper, HDFS, a
// KMS, a pair of ResourceManagers, a NodeManager and a Hive Metastore. The containers share the
// host's network, and every service listens on loopback only.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/container"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const (
	// TokenLifetime is the maximum life of every delegation token.
	TokenLifetime = 2 * time.Minute
	// Lease is how long the gateway's engines outlive it.
	Lease = 30 * time.Second

	startTimeout = 5 * time.Minute
	pollInterval = 500 * time.Millisecond
	stateFile    = "stack.json"
)

// Users can log in, with their name and "-pw" as the password. admin runs HDFS and YARN, and the
// gateway may act for all the others but dave.
var Users = []string{"admin", "alice", "bob", "carol", "dave"}

var resourceManagers = []string{"rm1", "rm2"}

// keytabs says whose keys a service holds. No container sees another's.
var keytabs = map[string]string{
	"kms": "kms", "namenode": "hdfs", "datanode": "hdfs", "rm1": "yarn", "rm2": "yarn", "nodemanager": "yarn",
	"metastore": "hive", "gateway": "kitsune",
}

// Cluster is a running stack.
type Cluster struct {
	Dir   string         // holds its configuration, keytabs and logs
	Ports map[string]int // by service
	Image string
	// Containers mount these from the host.
	Spark, Hadoop string

	containers container.CLI
}

// Start builds the image if need be and starts everything but the gateway. The caller must Close the
// cluster. If it fails to start, the error says where its logs are.
func Start(ctx context.Context) (*Cluster, error) {
	c := &Cluster{Ports: map[string]int{}}
	var err error
	if c.containers, err = container.Find(); err != nil {
		return nil, err
	}
	if c.Image, err = c.containers.Image(ctx, "kitsune-stack", containerfile); err != nil {
		return nil, err
	}
	if c.Spark, err = tools.Spark.Get(ctx); err != nil {
		return nil, err
	}
	if c.Hadoop, err = hadoop().Get(ctx); err != nil {
		return nil, err
	}
	if c.Dir, err = os.MkdirTemp("", "kitsune-stack-"); err != nil {
		return nil, err
	}
	progress("Starting the stack in %s", c.Dir)
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close(true))
	}
	return c, nil
}

// Attach returns the cluster that another process started in dir.
func Attach(dir string) (*Cluster, error) {
	state, err := os.ReadFile(filepath.Join(dir, stateFile))
	if err != nil {
		return nil, fmt.Errorf("find a running stack: %w", err)
	}
	c := new(Cluster)
	c.containers, err = container.Find()
	return c, errors.Join(err, json.Unmarshal(state, c))
}

func (c *Cluster) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := errors.Join(c.configure(), os.MkdirAll(c.path("logs"), 0o755))
	for _, owner := range keytabs {
		err = errors.Join(err, os.MkdirAll(c.path("keys", owner), 0o700))
	}
	state, _ := json.Marshal(c) // it holds only strings and numbers
	if err := errors.Join(err, os.WriteFile(c.path(stateFile), state, 0o600)); err != nil {
		return err
	}
	if err := c.serve(ctx, "kdc", "--volume", c.path("keys")+":/keys"); err != nil {
		return err
	}
	if err := c.create(ctx, "client", nil, "/stack/run", "client"); err != nil {
		return err
	}
	for _, together := range [][]string{{"zookeeper", "kms", "namenode"}, {"datanode", "metastore", "rm1", "rm2", "nodemanager"}} {
		group, ctx := errgroup.WithContext(ctx)
		for _, service := range together {
			group.Go(func() error { return c.serve(ctx, service) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return c.furnish(ctx)
}

// serve starts a service and waits until it listens.
func (c *Cluster) serve(ctx context.Context, service string, options ...string) error {
	if err := c.create(ctx, service, options, "/stack/run", service); err != nil {
		return err
	}
	return c.awaitPort(ctx, service)
}

func (c *Cluster) create(ctx context.Context, service string, options []string, command ...string) error {
	args := slices.Concat([]string{
		"run", "--detach", "--name", c.name(service), "--label", c.label(),
		"--network", "host", "--hostname", "localhost", "--security-opt", "label=disable",
		"--volume", c.path("conf") + ":/stack:ro", "--volume", c.Spark + ":/opt/spark:ro", "--volume", c.Hadoop + ":/opt/hadoop/jars:ro",
	}, container.Limits, options)
	if owner, ok := keytabs[service]; ok {
		args = append(args, "--volume", c.path("keys", owner)+":/keys:ro")
	}
	_, err := c.containers.Run(ctx, slices.Concat(args, []string{c.Image}, command)...)
	return err
}

func (c *Cluster) awaitPort(ctx context.Context, service string) error {
	const checkEvery = 8 // asking whether the container still runs costs a process
	for try := 1; ; try++ {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Address(service)); err == nil {
			return conn.Close()
		}
		if try%checkEvery == 0 {
			if running, err := c.containers.Run(ctx, "inspect", "--format", "{{.State.Running}}", c.name(service)); strings.TrimSpace(running) != "true" {
				return errors.Join(fmt.Errorf("%s did not start", service), err)
			}
		}
		time.Sleep(pollInterval)
	}
}

// Address is where a service listens.
func (c *Cluster) Address(service string) string {
	return net.JoinHostPort("localhost", strconv.Itoa(c.Ports[service]))
}

// Exec runs a command in a service's container and returns its standard output.
func (c *Cluster) Exec(ctx context.Context, service string, command ...string) (string, error) {
	return c.containers.Run(ctx, append([]string{"exec", c.name(service)}, command...)...)
}

// Kill is kill -9 for a service.
func (c *Cluster) Kill(ctx context.Context, service string) error {
	_, err := c.containers.Run(ctx, "kill", c.name(service))
	return err
}

// Revive starts a service that was killed, with its files as it left them.
func (c *Cluster) Revive(ctx context.Context, service string) error {
	if _, err := c.containers.Run(ctx, "start", c.name(service)); err != nil {
		return err
	}
	return c.awaitPort(ctx, service)
}

// Log returns all that a service has written.
func (c *Cluster) Log(ctx context.Context, service string) (string, error) {
	out, err := c.containers.Command(ctx, "logs", c.name(service)).CombinedOutput()
	return string(out), err
}

// Close removes the containers. It removes Dir too, or else leaves the logs there.
func (c *Cluster) Close(keepLogs bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	listed, err := c.containers.Run(ctx, "ps", "--all", "--format", "{{.Names}}", "--filter", "label="+c.label())
	names := strings.Fields(listed)
	if keepLogs {
		for _, name := range names {
			service := strings.TrimPrefix(name, c.name(""))
			log, _ := c.Log(ctx, service) // whatever there is
			err = errors.Join(err, os.WriteFile(c.path("logs", service+".log"), []byte(log), 0o600))
		}
		_, _ = c.containers.Run(ctx, "cp", c.name("nodemanager")+":/logs", c.path("logs", "applications")) // if it got that far
		progress("The stack's logs are in %s", c.path("logs"))
	}
	if len(names) > 0 {
		_, _ = c.containers.Run(ctx, append([]string{"kill"}, names...)...) // rm would give each ten seconds
		_, removeErr := c.containers.Run(ctx, append([]string{"rm", "--force"}, names...)...)
		err = errors.Join(err, removeErr)
	}
	if keepLogs {
		return err
	}
	return errors.Join(err, os.RemoveAll(c.Dir))
}

func (c *Cluster) label() string              { return "kitsune.stack=" + filepath.Base(c.Dir) }
func (c *Cluster) name(service string) string { return filepath.Base(c.Dir) + "-" + service }

func (c *Cluster) path(parts ...string) string {
	return filepath.Join(append([]string{c.Dir}, parts...)...)
}
