package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Vault is an encryption zone in which everyone may write.
const Vault = "/vault"

// As runs a command in the client's container, with a user's Kerberos ticket.
func (c *Cluster) As(ctx context.Context, user string, command ...string) (string, error) {
	return c.Exec(ctx, "client", append([]string{"/stack/run", "as", user}, command...)...)
}

func curl(method string, urls ...string) []string {
	return append([]string{"curl", "--silent", "--show-error", "--fail-with-body", "--negotiate", "--user", ":", "--location-trusted", "--request", method}, urls...)
}

// HDFS makes WebHDFS requests such as "/user?op=LISTSTATUS" as admin, and returns their bodies.
func (c *Cluster) HDFS(ctx context.Context, method string, requests ...string) (string, error) {
	var urls []string
	for _, request := range requests {
		urls = append(urls, "http://"+c.Address("namenode-web")+"/webhdfs/v1"+request)
	}
	return c.As(ctx, "admin", append(curl(method, urls...), "--fail-early")...)
}

// ActiveResourceManager returns the name of the service that is.
func (c *Cluster) ActiveResourceManager(ctx context.Context) (string, error) {
	var errs error
	for _, rm := range resourceManagers {
		info, err := c.As(ctx, "admin", curl("GET", "http://"+c.Address(rm)+"/ws/v1/cluster/info")...)
		if strings.Contains(info, `"haState":"ACTIVE"`) {
			return rm, nil
		}
		errs = errors.Join(errs, err)
	}
	return "", errors.Join(errors.New("no ResourceManager is active"), errs)
}

// YARN decodes what the ResourceManagers tell admin at a path under /ws/v1/cluster. A standby sends
// the request on to the other.
func (c *Cluster) YARN(ctx context.Context, path string, reply any) error {
	return c.askYARN(ctx, "GET", path, reply)
}

// PostYARN is YARN for a request with a JSON body. The reply may be nil.
func (c *Cluster) PostYARN(ctx context.Context, path, body string, reply any) error {
	return c.askYARN(ctx, "POST", path, reply, "--json", body)
}

func (c *Cluster) askYARN(ctx context.Context, method, path string, reply any, options ...string) (errs error) {
	for _, rm := range resourceManagers {
		body, err := c.As(ctx, "admin", append(curl(method, "http://"+c.Address(rm)+"/ws/v1/cluster"+path), options...)...)
		if err == nil && reply == nil {
			return nil
		}
		if err == nil {
			return json.Unmarshal([]byte(body), reply)
		}
		errs = errors.Join(errs, err)
	}
	return errs
}

// furnish makes the directories that an administrator would, and waits until YARN can run a container.
func (c *Cluster) furnish(ctx context.Context) error {
	requests := []string{"/user?op=MKDIRS"}
	for _, dir := range []string{"/tmp", "/tmp/hive", "/warehouse", Vault} {
		requests = append(requests, dir+"?op=MKDIRS", dir+"?op=SETPERMISSION&permission=1777")
	}
	home := func(dir, owner, permission string) {
		requests = append(requests, dir+"?op=MKDIRS&permission="+permission, dir+"?op=SETOWNER&owner="+owner)
	}
	home("/kitsune", "kitsune", "755")
	for _, user := range append([]string{"kitsune", "svc-analysts"}, Users...) {
		home("/user/"+user, user, "700")
	}
	if _, err := c.HDFS(ctx, "PUT", requests...); err != nil {
		return err
	}
	newKey := append(curl("POST", "http://"+c.Address("kms")+"/kms/v1/keys"), "--json", `{"name": "vault"}`)
	if _, err := c.As(ctx, "admin", newKey...); err != nil {
		return err
	}
	if _, err := c.As(ctx, "admin", "/stack/run", "hadoop", "org.apache.hadoop.hdfs.tools.CryptoAdmin", "-createZone", "-keyName", "vault", "-path", Vault); err != nil {
		return err
	}
	for {
		var reply struct{ ClusterMetrics struct{ ActiveNodes int } }
		err := c.YARN(ctx, "/metrics", &reply)
		if reply.ClusterMetrics.ActiveNodes > 0 {
			return nil
		}
		if ctx.Err() != nil {
			return errors.Join(fmt.Errorf("wait for the NodeManager to register: %w", ctx.Err()), err)
		}
		time.Sleep(pollInterval)
	}
}
