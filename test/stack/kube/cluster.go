//go:build linux

package kube

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// Node is the name of the one node.
const Node = "node"

const (
	// address is the node's and the API server's. Pods look for the API server at the first address
	// of the services' range, and there is no kube-proxy to lead them from there to another.
	address      = "10.96.0.1"
	confDir      = "/run/cluster"
	kubeconfig   = confDir + "/kubeconfig"
	startTimeout = 4 * time.Minute
)

//go:embed files
var files embed.FS

// Cluster is the running cluster. It ends with the process.
type Cluster struct {
	// Certificate and Key are valid for every pod's address, and TLS trusts them.
	Certificate, Key []byte
	TLS              *tls.Config

	token  string
	client *http.Client
}

// Start may be called once, by a test that Main runs.
func Start(ctx context.Context) (*Cluster, error) {
	if os.Getenv(dirVariable) == "" {
		return nil, errors.New("the suite's TestMain must call kube.Main")
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	c := &Cluster{token: rand.Text()}
	if err := c.configure(); err != nil {
		return nil, err
	}
	joined := "--kubeconfig=" + kubeconfig
	control := joined + " --leader-elect=false --secure-port=0"
	for _, step := range []func() error{
		func() error { return run(ctx, "ip link set lo up") },
		func() error { return run(ctx, "ip address add "+address+"/32 dev lo") },
		daemon("containerd --config " + confDir + "/containerd.toml"),
		daemon("etcd --data-dir /run/etcd"),
		// The feature that is off needs a newer etcd than conda-forge has.
		daemon(`kube-apiserver --etcd-servers=http://127.0.0.1:2379 --service-cluster-ip-range=10.96.0.0/24
			--bind-address=` + address + ` --advertise-address=` + address + ` --secure-port=443 --kubelet-preferred-address-types=InternalIP
			--tls-cert-file=` + confDir + `/tls.crt --tls-private-key-file=` + confDir + `/tls.key --token-auth-file=` + confDir + `/tokens
			--service-account-key-file=` + confDir + `/accounts.key --service-account-signing-key-file=` + confDir + `/accounts.key
			--service-account-issuer=https://` + address + ` --authorization-mode=RBAC --enable-admission-plugins=OwnerReferencesPermissionEnforcement
			--feature-gates=SizeBasedListCostEstimate=false`),
		func() error { return until(ctx, func() error { return run(ctx, "ctr version") }) },
		func() error { return run(ctx, "ctr --namespace k8s.io images import /var/lib/images.tar") },
		func() error { return until(ctx, func() error { return c.Do(ctx, http.MethodGet, "/readyz", "", nil) }) },
		daemon("kube-controller-manager --root-ca-file=" + confDir + "/tls.crt --flex-volume-plugin-dir=/run/flex " + control),
		daemon("kube-scheduler " + control),
		daemon("kubelet --config=" + confDir + "/kubelet.yaml --hostname-override=" + Node + " --node-ip=" + address + " " + joined),
		func() error {
			return until(ctx, func() error { return c.Do(ctx, http.MethodGet, "/api/v1/nodes/"+Node, "", nil) })
		},
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Cluster) configure() (err error) {
	var pods []net.IP
	for last := range byte(255) {
		pods = append(pods, net.IPv4(10, 88, 0, last))
	}
	if c.Certificate, c.Key, err = cert.GenerateSelfSignedCertKey(address, pods, nil); err != nil {
		return err
	}
	roots, rootsErr := cert.NewPoolFromBytes(c.Certificate)
	c.TLS = &tls.Config{RootCAs: roots}
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: c.TLS}}
	accounts, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	static, _ := fs.Sub(files, "files")
	err = errors.Join(rootsErr, keyErr, os.CopyFS(confDir, static))
	for name, content := range map[string][]byte{
		"tls.crt": c.Certificate, "tls.key": c.Key, "accounts.key": accounts,
		"tokens": []byte(c.token + ",admin,admin,system:masters\n"),
		"kubeconfig": fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: it, contexts: [{name: it, context: {cluster: it, user: it}}],
  clusters: [{name: it, cluster: {server: "https://%s", certificate-authority: tls.crt}}], users: [{name: it, user: {token: %s}}]}`, address, c.token),
	} {
		err = errors.Join(err, os.WriteFile(confDir+"/"+name, content, 0o600))
	}
	return err
}

func run(ctx context.Context, line string) error {
	args := strings.Fields(line)
	_, err := tools.Output(exec.CommandContext(ctx, args[0], args[1:]...))
	return err
}

// daemon is a step that starts a program, which runs until this process takes its namespace down.
func daemon(line string) func() error {
	return func() error {
		args := strings.Fields(line)
		log, err := os.Create("/var/log/" + args[0] + ".log")
		if err != nil {
			return err
		}
		defer log.Close()
		cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
		cmd.Env, cmd.Stdout, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH")}, log, log
		return cmd.Start()
	}
}

func until(ctx context.Context, try func() error) error {
	for {
		if err := try(); err == nil || !wait.For(ctx, 500*time.Millisecond) {
			return err
		}
	}
}

// Do calls the API server as its administrator. The body is YAML, and for PATCH a JSON merge patch.
// The reply goes into a *string as it is, into anything else as JSON, or nowhere for nil.
func (c *Cluster) Do(ctx context.Context, method, path, body string, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+address+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch raw, wantsText := reply.(*string); {
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, bytes.TrimSpace(text))
	case wantsText:
		*raw = string(text)
	case reply != nil:
		err = errors.Join(err, json.Unmarshal(text, reply))
	}
	return err
}

// Helm runs Helm as the cluster's administrator, with values on its standard input.
func (c *Cluster) Helm(ctx context.Context, values string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "helm", args...)
	cmd.Env, cmd.Stdin = []string{"KUBECONFIG=" + kubeconfig, "HOME=/run/helm"}, strings.NewReader(values)
	return tools.Output(cmd)
}
