// Package proof has an engine try each hop to a catalog's tables, and says which one failed. It
// writes nothing, and knows nothing of how engines are launched or chosen.
package proof

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// hopLimit is far less than Hive's client would wait for a host that drops its packets.
const hopLimit = 90 * time.Second

// The hops.
const (
	hopJars        = "jars"
	hopCredentials = "credentials"
	hopDatabase    = "database"
	hopMetastore   = "metastore"
	hopREST        = "REST catalog"
	hopBrokers     = "brokers"
	hopObjectStore = "object store"
	hopStorage     = "storage"
)

// Failure is the first hop that did not work.
type Failure struct {
	Resource api.Ref
	Hop      string
	Detail   string
}

func (f *Failure) Error() string {
	return fmt.Sprintf("%s failed at the hop %q: %s", f.Resource, f.Hop, f.Detail)
}

// step is one thing to try.
type step struct {
	hop, doing string
	statement  spark.Statement
	login      string // what to check if the login is refused
}

// All returns a Failure for each catalog or Kafka cluster that has one, joined.
func All(ctx context.Context, agent spark.Agent, session spark.Ref, resources []api.Resource) error {
	var failures []error
	for _, r := range resources {
		for _, s := range steps(r) {
			s.statement.Ref = session
			limited, cancel := context.WithTimeout(ctx, hopLimit)
			err := spark.Do(limited, agent, s.statement)
			late := limited.Err() != nil
			cancel()
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil && late {
				err = fmt.Errorf("there was no answer within %s", hopLimit)
			} else if errors.Is(err, spark.ErrUnreachable) {
				return err
			}
			if err != nil {
				failures = append(failures, s.blame(r.Ref(), err))
				break
			}
		}
	}
	return errors.Join(failures...)
}

func probe(args map[string]string) spark.Statement { return spark.Statement{Call: "probe", Args: args} }

// steps go from what the rest depends on to the catalog as a whole.
func steps(r api.Resource) []step {
	if k, ok := r.(api.KafkaCluster); ok {
		return []step{{hop: hopBrokers, doing: "list the topics", statement: spark.Statement{SQL: "SHOW TABLES IN `" + k.NameInSQL() + "`"}}}
	}
	cat, _ := r.(api.Catalog)
	var steps []step
	for _, library := range cat.Libraries() {
		steps = append(steps, step{
			hop: hopJars, doing: "load " + library.Name + ", which belongs in the catalog's jars",
			statement: probe(map[string]string{"kind": "class", "target": library.Class}),
		})
	}
	if d := cat.Database; d != nil {
		args := map[string]string{"kind": "database", "target": d.URL}
		if d.User != "" {
			args["user"] = d.User
		}
		if cat.DatabasePasswordVersion != nil {
			args["password_key"] = cat.DatabasePasswordKey()
		}
		steps = append(steps, step{hop: hopDatabase, doing: "connect to " + d.URL, statement: probe(args), login: "database.user and database_password"})
	}
	for _, location := range locations(cat) {
		s := step{hop: hopStorage, doing: "read " + location, statement: probe(map[string]string{"kind": "storage", "target": location})}
		if strings.HasPrefix(location, "s3") {
			s.hop, s.login = hopObjectStore, "s3.access_key and s3_secret_key, and what they may read"
		}
		steps = append(steps, s)
	}
	return append(steps, listing(cat))
}

// locations are the warehouse and the other buckets. A REST catalog's warehouse may be a mere name,
// or be open only to the credentials that the catalog hands out.
func locations(cat api.Catalog) []string {
	var locations []string
	if cat.Warehouse != "" && cat.REST == nil {
		locations = append(locations, cat.Warehouse)
	}
	for _, bucket := range cat.Buckets() {
		if !slices.ContainsFunc(locations, func(l string) bool { return strings.Contains(l+"/", "://"+bucket+"/") }) {
			locations = append(locations, "s3a://"+bucket+"/")
		}
	}
	return locations
}

func listing(cat api.Catalog) step {
	s := step{hop: hopMetastore, doing: "list the schemas", statement: spark.Statement{SQL: "SHOW NAMESPACES IN `" + cat.NameInSQL() + "`"}}
	switch {
	case cat.Metastore != nil:
		s.doing += " at " + strings.Join(cat.Metastore.Addresses(), ", ")
		if cat.Metastore.KerberosPrincipal == "" {
			s.doing += " (without Kerberos, as there is no kerberos_principal)"
		}
		s.login = "metastore.kerberos_principal, and that the engine has a token for this metastore"
	case cat.REST != nil:
		s.hop, s.doing, s.login = hopREST, s.doing+" at "+cat.REST.URI, "rest.client_id and rest_secret"
	case cat.Is(api.CatalogJDBC):
		s.hop = hopDatabase
	case cat.Database != nil && !cat.Is(api.CatalogIceberg):
		s.doing += " in a database that took the login, and must hold the tables that Hive's schematool makes"
	}
	return s
}

var (
	refusedLogin = regexp.MustCompile(`AccessDeniedException|NoAuthWithAWS|NotAuthorizedException|ForbiddenException|invalid_client|` +
		`GSS initiate failed|DIGEST-MD5|password was provided`)
	stackLine = regexp.MustCompile(`(?m)^\s+(at |\.\.\. ).*\n?`)
)

func (s step) blame(ref api.Ref, err error) *Failure {
	const longest = 1500
	cause := strings.Join(strings.Fields(stackLine.ReplaceAllString(err.Error(), "")), " ")
	f := &Failure{Resource: ref, Hop: s.hop, Detail: fmt.Sprintf("the engine cannot %s: %.*s", s.doing, longest, cause)}
	// SQLSTATE class 28 is a refused login.
	e, _ := errors.AsType[*result.Error](err)
	if s.login != "" && (refusedLogin.MatchString(cause) || e != nil && strings.HasPrefix(e.SQLState, "28")) {
		f.Hop, f.Detail = hopCredentials, "the "+s.hop+" refused the login; check "+s.login+": "+f.Detail
	}
	return f
}
