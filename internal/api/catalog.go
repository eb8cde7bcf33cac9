package api

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// The types of catalog.
const (
	CatalogInMemory = "in_memory"
	CatalogLocal    = "local"
	CatalogHive     = "hive"
	CatalogDelta    = "delta"
	CatalogIceberg  = "iceberg"
	CatalogJDBC     = "jdbc"
)

// SessionCatalog is the name in SQL of Spark's built-in catalog, of which an engine has one.
const SessionCatalog = "spark_catalog"

// Catalog says where a set of tables is defined and stored. Pools attach it by name.
type Catalog struct {
	Name      string   `json:"name" doc:"Name of the catalog."`
	Type      string   `json:"type" doc:"One of in_memory, local (the gateway's own metastore), hive, delta, iceberg and jdbc."`
	SQLName   string   `json:"sql_name,omitzero" doc:"Name that SQL uses. For iceberg and jdbc it defaults to name, with '_' for '-' and '.'. Spark serves the other types only as spark_catalog."`
	Warehouse string   `json:"warehouse,omitzero" doc:"Where new schemas and tables go, such as s3a://lake/warehouse or hdfs:///warehouse. A REST catalog may take a name instead."`
	Jars      []string `json:"jars,omitzero" doc:"Jars on the gateway's host that the catalog needs, within the cluster's paths. A file name may have * as a wildcard."`

	Metastore *Metastore   `json:"metastore,omitzero" doc:"Remote Hive Metastore, for hive, delta and iceberg."`
	Database  *Database    `json:"database,omitzero" doc:"PostgreSQL or MySQL database that holds the table definitions of hive, delta or iceberg; for jdbc, any database whose own tables are served."`
	REST      *RESTCatalog `json:"rest,omitzero" doc:"Iceberg REST catalog."`
	S3        *S3          `json:"s3,omitzero" doc:"S3 or a compatible store that holds the tables."`

	Options map[string]string `json:"options,omitzero" doc:"Further options of an iceberg or jdbc catalog, such as fetchsize."`
	Labels  map[string]string `json:"labels,omitzero" doc:"Free-form notes, such as a team or cost centre. They change no behaviour."`

	DatabasePassword        string `json:"database_password,omitempty" writeOnly:"true" doc:"Password of the database's user. It is stored encrypted and never returned."`
	DatabasePasswordVersion *int   `json:"database_password_version,omitzero" doc:"Change this whenever database_password changes, so that the engines are replaced."`
	RESTSecret              string `json:"rest_secret,omitempty" writeOnly:"true" doc:"OAuth2 secret of the REST catalog's client_id, or without one a bearer token. It is stored encrypted and never returned."`
	RESTSecretVersion       *int   `json:"rest_secret_version,omitzero" doc:"Change this whenever rest_secret changes, so that the engines are replaced."`
	S3SecretKey             string `json:"s3_secret_key,omitempty" writeOnly:"true" doc:"Secret of the store's access_key. It is stored encrypted and never returned."`
	S3SecretKeyVersion      *int   `json:"s3_secret_key_version,omitzero" doc:"Change this whenever s3_secret_key changes, so that the engines are replaced."`
}

// Metastore is a Hive Metastore that runs as a service.
type Metastore struct {
	URIs              []string `json:"uris,omitzero" doc:"Its addresses, such as thrift://metastore.example.com:9083. Required."`
	KerberosPrincipal string   `json:"kerberos_principal,omitzero" doc:"Its principal, such as hive/_HOST@EXAMPLE.COM, if it requires Kerberos."`
	ClientVersion     string   `json:"client_version,omitzero" doc:"Version of the Hive client in client_jars, such as 3.1.3. Omitted: the Hive 2.3 client that comes with Spark."`
	ClientJars        []string `json:"client_jars,omitzero" doc:"That client's jars and all that they need, as the driver finds them, such as /opt/hive/lib/*.jar or hdfs:///hive/lib/*.jar."`
	Catalog           string   `json:"catalog,omitzero" doc:"Catalog within a metastore of Hive 3 or later, such as hive or spark. It takes a client_version of 3 or later."`
}

// Database is reached through JDBC.
type Database struct {
	URL    string `json:"url,omitzero" doc:"JDBC URL without a password, such as jdbc:postgresql://db.example.com/metastore. Required."`
	User   string `json:"user,omitzero" doc:"User to log in as, with database_password."`
	Driver string `json:"driver,omitzero" doc:"Class of the JDBC driver. It can be omitted for PostgreSQL, MySQL and MariaDB."`
}

// RESTCatalog is a server of Iceberg's REST protocol.
type RESTCatalog struct {
	URI      string `json:"uri,omitzero" doc:"Its address, without /v1. Required."`
	ClientID string `json:"client_id,omitzero" doc:"OAuth2 client to log in as, with rest_secret."`
	TokenURI string `json:"token_uri,omitzero" doc:"Where that client gets its tokens. Omitted: the catalog itself."`
	Scope    string `json:"scope,omitzero" doc:"OAuth2 scope to ask for."`
}

// S3 says how to reach some buckets.
type S3 struct {
	Endpoint  string   `json:"endpoint,omitzero" doc:"URL of the store, such as https://minio.example.com:9000. Omitted: Amazon's."`
	Region    string   `json:"region,omitzero" doc:"Region of the buckets. With an endpoint it defaults to us-east-1."`
	AccessKey string   `json:"access_key,omitzero" doc:"Id of the key, with s3_secret_key. Omitted: engines use the role of the machine that they run on."`
	PathStyle *bool    `json:"path_style,omitzero" doc:"Whether the bucket goes in the path and not the host name. Defaults to true with an endpoint."`
	Buckets   []string `json:"buckets,omitzero" doc:"Buckets that these settings are for, besides that of the warehouse."`
}

// Ref identifies the catalog.
func (cat Catalog) Ref() Ref { return Ref{KindCatalog, cat.Name} }

// Is reports whether the catalog is of one of the types, however people spell it.
func (cat Catalog) Is(types ...string) bool {
	return slices.Contains(types, strings.ReplaceAll(strings.ToLower(cat.Type), "-", "_"))
}

// NameInSQL is SQLName or its default. It is in lower case, since Spark finds a catalog by exact spelling.
func (cat Catalog) NameInSQL() string {
	if cat.Is(CatalogIceberg, CatalogJDBC) {
		return nameInSQL(cat.SQLName, cat.Name)
	}
	return nameInSQL(cat.SQLName, SessionCatalog)
}

func nameInSQL(given, fallback string) string {
	return strings.ToLower(cmp.Or(given, strings.NewReplacer("-", "_", ".", "_").Replace(fallback)))
}

// Buckets lists the buckets that S3 applies to.
func (cat Catalog) Buckets() []string {
	if cat.S3 == nil {
		return nil
	}
	buckets := slices.Clone(cat.S3.Buckets)
	if bucket := bucketOf(cat.Warehouse); bucket != "" {
		buckets = append(buckets, bucket)
	}
	slices.Sort(buckets)
	return slices.Compact(buckets)
}

func bucketOf(location string) string {
	scheme, rest, _ := strings.Cut(location, "://")
	if scheme != "s3" && scheme != "s3a" {
		return ""
	}
	bucket, _, _ := strings.Cut(rest, "/")
	return bucket
}

var jdbcDrivers = map[string]string{
	"postgresql": "org.postgresql.Driver",
	"mysql":      "com.mysql.cj.jdbc.Driver",
	"mariadb":    "org.mariadb.jdbc.Driver",
}

// DriverClass is Driver or its default, which is empty for a database that is not known here.
func (d Database) DriverClass() string {
	product, _, _ := strings.Cut(strings.TrimPrefix(d.URL, "jdbc:"), ":")
	return cmp.Or(d.Driver, jdbcDrivers[product])
}

// Addresses returns the URIs as Hive wants them: people also write a bare host, or several with commas.
func (m Metastore) Addresses() []string {
	var addresses []string
	for uri := range strings.SplitSeq(strings.Join(m.URIs, ","), ",") {
		if uri = strings.TrimSuffix(strings.TrimSpace(uri), "/"); !strings.Contains(uri, "://") {
			uri = "thrift://" + uri
		}
		if u, err := url.Parse(uri); err == nil && u.Port() == "" {
			uri += ":9083"
		}
		addresses = append(addresses, uri)
	}
	return addresses
}
