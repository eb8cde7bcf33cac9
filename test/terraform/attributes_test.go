package terraform_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/provider"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// filled returns resources that between them set every attribute. Variants 0 and 1 differ in each.
func filled(variant int) []api.Resource {
	text := func(a, b string) string { return []string{a, b}[variant] }
	list := func(a, b string) []string { return strings.Fields(text(a, b)) }
	number := func(a, b int) *int { return &[]int{a, b}[variant] }
	labels := map[string]string{"team": text("a", `"b" \ é`)}
	match := func(pools ...string) *api.Match {
		return &api.Match{
			Users: list("alice", "bob etl-*"), Groups: list("b a", "a b"), AuthenticatedUsers: list("hue", "superset"),
			ClientCIDRs: list("10.0.0.0/8", "192.0.2.1 2001:db8::/32"), RequestedClusters: list("eu", "us"), Profiles: list("small", "large"),
			Percent: number(0, 50), Pools: pools,
		}
	}
	certificate, key := keyPair(variant)
	return []api.Resource{
		api.EnginePool{
			Name: "x", Cluster: text("second", "local"), Runtime: text("next", "default"),
			MaxEngines: number(7, 8), MaxReplicas: number(2, 3), SessionsPerReplica: number(4, 5), MaxSessionsPerEngine: number(0, 30), SpareEngines: number(0, 1),
			DriverMemory: text("4096m", "3G"), DriverCores: number(1, 2), ExecutorMemory: text("2g", "3GiB"), ExecutorCores: number(3, 4), MaxExecutors: number(5, 6),
			EngineIdleTimeout: text("90m", "PT2H"), EngineMaxLifetime: text("2d", "0"), LaunchTimeout: text("1m", "2m"), DrainTimeout: text("10m", "20m"),
			Catalogs: list("a", "b a"), DefaultCatalog: text("a", "b"), KafkaClusters: list("ka", "kb"),
			Authorization: &api.Authorization{Extension: text("a.Plugin", "b.Plugin"), Jars: [][]string{{}, nil}[variant], Files: map[string]string{"a.xml": text("<a/>\n", "")}},
			LaunchRetries: number(0, 2), LaunchFailureLimit: number(1, 2),
			InitSQL: []string{text("SELECT 1", "SELECT\r\n2")}, SessionInitSQL: []string{text("SELECT 3", "SELECT 4")},
			SparkConf:       map[string]string{text("spark.sql.session.timeZone", "spark.custom.empty"): text("UTC", "")},
			SecretSparkConf: map[string]string{"spark.custom.password": text("one", "two")}, SecretSparkConfVersion: number(0, 1), Labels: labels,
		},
		api.SharePolicy{
			Name: "x", Priority: number(0, -5), Match: match(), Effect: text("allow", "ALLOW"), Pool: text("a", "b"), FallbackPool: text("b", "a"),
			ShareLevel: text("group", "SERVER"), RunAs: text("svc-{group}", "etl"), AllowedShareLevels: list("USER", "connection USER"), AllowedSubdomains: list("x", "y-*"), Labels: labels,
			AllowSparkConnect: new(variant == 1),
			Limits: &api.Limits{
				MaxEnginesPerUser: number(0, 1), MaxSessionsPerUser: number(2, 3), MaxSessionsPerAddress: number(4, 5), MaxSessions: number(6, 7),
				MaxStatementsPerUser: number(8, 9), MaxStatementsPerEngine: number(10, 11), MaxQueuedStatements: number(12, 13),
				SessionIdleTimeout: text("1h", "2h"), OperationIdleTimeout: text("3h", "4h"), StatementTimeout: text("0", "5m"),
				MaxResultRows: new(int64(1<<40 + variant)), MaxResultBytes: text("1g", "2g"),
			},
		},
		api.SharePolicy{
			Name: "warm", Pool: "a", Priority: new(400),
			Prewarm: &api.Prewarm{
				Users: list("carol", "dave"), Recent: text("1d", "7d"), Days: list("mon-fri", "Sat sun"),
				Start: text("07:00", "22:00"), End: text("19:00", "06:00"), TimeZone: text("Europe/Berlin", "Asia/Tokyo"),
			},
		},
		api.SharePolicy{Name: "deny", Priority: new(500), Effect: "deny", Message: text("No.", "Ask first.")},
		api.QueueMapping{Name: "x", Priority: number(1, 2), Match: match(text("a", "b")), Queue: text("q", "u.{user}"), AllowedQueues: list("r", "s.* t"), Labels: labels},
		api.ConfigAllowlist{
			Name: "x", Priority: number(1, 2), Match: match(text("a", "b")), OnViolation: text("ignore", "reject"), AllowCode: new(variant == 1),
			Presets: list("sql-tuning", ""), Labels: labels,
			Settings: map[string]api.SettingRule{
				"spark.custom.any": {}, "spark.custom.values": {Values: list("a", "b c")}, "spark.custom.regex": {Regex: text(`\d+`, "[a-z]+")},
				"spark.custom.range": {Min: text("1", "2"), Max: text("10", "20")}, "spark.custom.fixed": {Fixed: new(text("", "on"))},
			},
		},
		api.ImpersonationRule{
			Name: "x", AuthenticatedUsers: list("hue", "superset"), AuthenticatedGroups: list("a", "b"), Users: list("c", "d"), Groups: list("e", "f"),
			ExceptUsers: list("root", "hdfs"), ClientCIDRs: list("10.0.0.0/8", "::1"), Labels: labels,
		},
		api.Catalog{
			Name: "x", Type: text("hive", "Delta"), Warehouse: text("s3a://one/w", "s3://two/w"), Jars: list("/opt/a.jar", "/opt/*.jar"), Labels: labels,
			Metastore: &api.Metastore{
				URIs: list("thrift://a:1", "b c"), KerberosPrincipal: text("hive/_HOST@A", "hive/b@B"),
				ClientVersion: text("3.1.3", "4.0.1"), ClientJars: list("/opt/hive/*", "hdfs:///hive/*"), Catalog: text("hive", "spark"),
			},
			S3: &api.S3{
				Endpoint: text("https://a", "http://b:9000"), Region: text("eu", "us"), AccessKey: text("a", "b"), PathStyle: new(variant == 1), Buckets: list("raw", "logs tmp"),
			},
			S3SecretKey: text("one", "two"), S3SecretKeyVersion: number(0, 1),
		},
		api.Catalog{
			Name: "crm", Type: "jdbc", SQLName: text("crm", "sales"), Options: map[string]string{"fetchsize": text("1", "2")},
			Database:         &api.Database{URL: text("jdbc:a:b", "jdbc:c:d"), User: text("a", "b"), Driver: text("a.Driver", "c.Driver")},
			DatabasePassword: text("one", "two"), DatabasePasswordVersion: number(0, 1),
		},
		api.Catalog{
			Name: "lake", Type: "iceberg", RESTSecret: text("one", "two"), RESTSecretVersion: number(0, 1),
			REST: &api.RESTCatalog{URI: text("https://a", "https://b"), ClientID: text("a", "b"), TokenURI: text("https://c", "https://d"), Scope: text("e", "f")},
		},
		api.KafkaCluster{
			Name: "x", SQLName: text("events", "Logs"), Brokers: list("a:9093", "b c"), Jars: list("/opt/a.jar", "/opt/*.jar"), Labels: labels,
			CACertificate: certificate, ClientCertificate: certificate, ClientKey: key, ClientKeyVersion: number(0, 1),
			SASLMechanism: text("PLAIN", "scram-sha-512"), Username: text("a", "b"), Password: text("one", "two"), PasswordVersion: number(0, 1),
			Properties: map[string]string{"max.poll.records": text("1", "2")},
		},
		api.KafkaCluster{
			Name: "realm", Brokers: list("a", "b"), TLS: new(variant == 1),
			Kerberos: &api.KafkaKerberos{Principal: text("a@A", "b/c@B"), KDCs: list("a", "b:88 c"), ServiceName: text("kafka", "broker"), Domains: list("a.example", "b.example")},
			Keytab:   keytabOf(text("a", "b/c"), text("A", "B")), KeytabVersion: number(0, 1),
		},
	}
}

var (
	// attachable are what the pool in filled attaches.
	attachable = []api.Resource{
		api.Catalog{Name: "a", Type: "in_memory"},
		api.Catalog{Name: "b", Type: "iceberg", REST: &api.RESTCatalog{URI: "https://catalog.example.com"}},
		api.KafkaCluster{Name: "ka", Brokers: []string{"a"}},
		api.KafkaCluster{Name: "kb", Brokers: []string{"b"}},
	}
	minimal = []api.Resource{
		api.EnginePool{Name: "x"},
		api.SharePolicy{Name: "x", Pool: "a"},
		api.QueueMapping{Name: "x", Queue: "q"},
		api.ConfigAllowlist{Name: "x"},
		api.ImpersonationRule{Name: "x", AuthenticatedUsers: []string{"hue"}, Users: []string{"*"}},
		api.Catalog{Name: "x", Type: "in_memory"},
		api.KafkaCluster{Name: "x", Brokers: []string{"a"}},
	}
	none, nothing = []string{}, map[string]string{}
	nobody        = &api.Match{Users: none, Groups: none, AuthenticatedUsers: none, ClientCIDRs: none, RequestedClusters: none, Profiles: none, Pools: none}
	emptied       = []api.Resource{
		api.EnginePool{Name: "x", InitSQL: none, SessionInitSQL: none, SparkConf: nothing, Labels: nothing, Catalogs: none, KafkaClusters: none},
		api.SharePolicy{Name: "x", Pool: "a", Match: &api.Match{}, Limits: &api.Limits{}, AllowedShareLevels: none, AllowedSubdomains: none, Labels: nothing},
		api.QueueMapping{Name: "x", Queue: "q", Match: nobody, AllowedQueues: none, Labels: nothing},
		api.ConfigAllowlist{Name: "x", Match: nobody, Settings: map[string]api.SettingRule{}, Presets: none, Labels: nothing},
		api.ImpersonationRule{Name: "x", AuthenticatedUsers: none, AuthenticatedGroups: none, Users: none, Groups: none, ExceptUsers: none, ClientCIDRs: none, Labels: nothing},
		api.Catalog{Name: "x", Type: "in_memory", Jars: none, Options: nothing, Labels: nothing},
		api.KafkaCluster{Name: "x", Brokers: []string{"a"}, Jars: none, Properties: nothing, Labels: nothing},
	}
)

// leaves adds to found the values that v has for each attribute that holds no further ones.
func leaves(found map[string]string, at string, t reflect.Type, v json.RawMessage) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(v, &members)
	switch {
	case t.Kind() == reflect.Struct:
		for _, f := range api.Fields(t) {
			leaves(found, at+"."+f.Name, f.Type, members[f.Name])
		}
	case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			leaves(found, at, t.Elem(), members[key])
		}
	default:
		found[at] += string(v)
	}
}

// A new attribute or resource fails here until filled has it.
func TestTheFixturesCoverEveryAttribute(t *testing.T) {
	var found [2]map[string]string
	for variant := range found {
		found[variant] = map[string]string{}
		for _, c := range api.Collections {
			leaves(found[variant], c.Kind.Slug(), c.Type, nil)
		}
		for _, r := range filled(variant) {
			leaves(found[variant], r.Ref().Kind.Slug(), reflect.TypeOf(r), api.AttributesOf(r).JSON())
		}
	}
	delete(found[0], "share_policy.match.pools") // an error in a share policy
	for attribute, value := range found[0] {
		require.NotEmpty(t, value, attribute)
		if !strings.HasSuffix(attribute, ".name") {
			require.NotEqual(t, value, found[1][attribute], attribute)
		}
	}
}

func address(r api.Resource) string { return "kitsune_" + r.Ref().Kind.Slug() + "." + r.Ref().Name }

// configOf declares each resource, and a data source that must read it back. JSON values are HCL values.
func configOf(resources []api.Resource) string {
	var b strings.Builder
	for _, r := range resources {
		var attributes []string
		for name, value := range api.AttributesOf(r) {
			if name != "name" {
				attributes = append(attributes, name+" = "+string(value))
			}
		}
		b.WriteString(block(r.Ref().Kind.Slug(), r.Ref().Name, attributes...))
		fmt.Fprintf(&b, `data "kitsune_%s" %q {
			name       = %[2]q
			depends_on = [%[3]s]
			lifecycle {
				postcondition {
					condition     = alltrue([for attribute, value in self : value == %[3]s[attribute] || try(alltrue([
						# The resource has an object as it was written, and the data source with every attribute.
						for key, written in %[3]s[attribute] : jsonencode(value[key]) == jsonencode(written) || try(alltrue([
							for name, rule in written : jsonencode(value[key][name]) == jsonencode(rule)
						]), false)
					]), false)])
					error_message = "The data source differs from the resource."
				}
			}
		}
		`, r.Ref().Kind.Slug(), r.Ref().Name, address(r))
	}
	return b.String()
}

// offer restarts the gateway with the cluster and the runtime that the pool names. Its default
// runtime has no Spark, so spares and prewarming launch nothing.
func offer(t *testing.T, g *stack.Gateway, pool api.EnginePool) {
	sparkHome, sparkErr := tools.Spark.Get(t.Context())
	javaHome, javaErr := tools.Java.Get(t.Context())
	require.NoError(t, errors.Join(sparkErr, javaErr))
	g.Options.Config = fmt.Sprintf("clusters: {%s: {type: local}}\nruntimes: {next: {spark_home: %q, java_home: %q}}", api.WithDefaults(pool).Cluster, sparkHome, javaHome)
	require.NoError(t, g.Restart(t.Context()))
}

// Every step also checks that the plan after it is empty.
func TestEveryAttributeThroughItsLife(t *testing.T) {
	for _, c := range []cli{oldest, newest, tofu} {
		t.Run(c.name, func(t *testing.T) {
			g := stack.Start(t, stack.Options{NoSpark: true})
			require.NoError(t, g.Apply(t.Context(), api.EnginePool{Name: "a"}, api.EnginePool{Name: "b"}))
			require.NoError(t, g.Apply(t.Context(), attachable...))
			t.Setenv("TF_ACC_TERRAFORM_PATH", c.path(t))
			t.Setenv("TF_ACC_PROVIDER_NAMESPACE", "hashicorp")
			if c.name == tofu.name {
				t.Setenv("TF_ACC_PROVIDER_HOST", "registry.opentofu.org")
			}
			t.Setenv("KITSUNE_ENDPOINT", g.Endpoint)
			t.Setenv("KITSUNE_TOKEN", g.Token)

			applies := func(resources []api.Resource) resource.TestStep {
				return resource.TestStep{PreConfig: func() { offer(t, g, resources[0].(api.EnginePool)) }, Config: configOf(resources), Check: func(*terraform.State) error {
					for _, sent := range resources {
						collection, want := api.CollectionOf(sent.Ref().Kind), api.AttributesOf(sent)
						for _, secret := range collection.Secrets {
							delete(want, secret.Name)
						}
						expected, err := collection.Decode(want.JSON())
						require.NoError(t, err)
						got, _, err := g.API.In(collection).Get(t.Context(), sent.Ref().Name)
						require.NoError(t, err)
						require.Equal(t, expected, got)
					}
					return nil
				}}
			}
			steps := []resource.TestStep{applies(filled(0)), applies(filled(1))}
			for _, r := range filled(1) {
				steps = append(steps, resource.TestStep{
					ResourceName: address(r), ImportState: true, ImportStateId: r.Ref().Name,
					ImportStateVerify: true, ImportStateVerifyIdentifierAttribute: "name",
				})
			}
			resource.UnitTest(t, resource.TestCase{
				ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
					"kitsune": providerserver.NewProtocol6WithError(provider.New("test")),
				},
				Steps: append(steps, applies(minimal), applies(emptied), applies(filled(0)), applies(emptied)),
				CheckDestroy: func(*terraform.State) error {
					for _, r := range minimal {
						_, _, err := g.API.In(api.CollectionOf(r.Ref().Kind)).Get(t.Context(), r.Ref().Name)
						require.True(t, api.HasCode(err, api.CodeNotFound), r.Ref())
					}
					return nil
				},
			})
		})
	}
}
