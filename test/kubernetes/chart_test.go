//go:build linux

package kubernetes

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (s *suite) chartValues(ctx context.Context, t *testing.T) {
	_, err := s.Helm(ctx, values, "lint", "--strict", chart, "--values=-")
	require.NoError(t, err)
	for set, want := range map[string]string{
		"replicas=2":                 "several replicas need config.store.zookeeper",
		"config.authentication=null": "set config.authentication",
		"engines.namespace=team-a":   "'namespace' not allowed",
		"tlsSecret=":                 "set tlsSecret",
	} {
		_, err := s.Helm(ctx, values, "template", chart, "--values=-", "--set="+set)
		assert.ErrorContains(t, err, want)
	}
	manifests, err := s.Helm(ctx, values, "install", "fleet", chart, "--namespace=gateway", "--values=-", "--dry-run=server",
		"--set=replicas=3,config.keyring=/etc/kitsune/secret/keyring,config.store.zookeeper.servers={zk}")
	require.NoError(t, err)
	assert.Contains(t, manifests, "kind: PodDisruptionBudget")

	eventually(t, func(c *assert.CollectT) {
		var endpoints string
		require.NoError(c, s.Do(ctx, http.MethodGet, "/apis/discovery.k8s.io/v1/namespaces/gateway/endpointslices", "", &endpoints))
		for _, want := range []string{`"port":10009`, `"port":10010`, `"port":10099`, `"ready":true`} {
			assert.Contains(c, endpoints, want)
		}
	})
}

func (s *suite) rights(ctx context.Context, t *testing.T) {
	granted := func(account, namespace string) (rights []string) {
		for resource := range strings.FieldsSeq("pods pods/log pods/exec secrets podtemplates events configmaps serviceaccounts/token") {
			for verb := range strings.FieldsSeq("create get list watch update patch delete deletecollection") {
				var review struct{ Status struct{ Allowed bool } }
				kind, part, _ := strings.Cut(resource, "/")
				require.NoError(t, s.Do(ctx, http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews", fmt.Sprintf(
					"spec: {user: 'system:serviceaccount:%s', groups: ['system:authenticated', 'system:serviceaccounts'], resourceAttributes: {namespace: %q, verb: %s, resource: %s, subresource: %q}}",
					account, namespace, verb, kind, part), &review))
				if review.Status.Allowed {
					rights = append(rights, verb+" "+resource)
				}
			}
		}
		return slices.Sorted(slices.Values(rights))
	}
	assert.Equal(t, []string{
		"create pods", "create podtemplates", "create secrets", "deletecollection pods", "get pods/log", "get podtemplates", "list events", "list pods",
	}, granted("gateway:kitsune", "team-a"))
	assert.Empty(t, granted("gateway:kitsune", "gateway"))
	assert.Empty(t, granted("team-a:kitsune.gateway.engine", "team-a"))
}
