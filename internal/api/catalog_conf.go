package api

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
)

// LocalWarehouse is the setting with which a pool on the local metastore moves its warehouse.
const LocalWarehouse = "spark.kitsune.warehouse"

const bucketPrefix = "spark.hadoop.fs.s3a.bucket."

// CatalogConf is what a catalog adds to an engine's Spark settings.
type CatalogConf struct {
	Conf       map[string]string // these a pool may not set
	Secrets    map[string]string // likewise, and never shown
	Defaults   map[string]string // these give way to the pool's
	Extensions []string
}

// Conf translates a valid catalog.
func (cat Catalog) Conf() CatalogConf {
	c := CatalogConf{Conf: map[string]string{}, Secrets: map[string]string{}, Defaults: map[string]string{}}
	self := "spark.sql.catalog." + cat.NameInSQL()
	if cat.NameInSQL() == SessionCatalog {
		c.session(cat)
	}
	switch {
	case cat.Is(CatalogDelta):
		c.Conf[self] = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
		c.Extensions = []string{"io.delta.sql.DeltaSparkSessionExtension"}
		// With Delta's own, of two engines that commit at once one silently overwrites the other.
		c.Defaults["spark.delta.logStore.s3a.impl"] = "kitsune.agent.DeltaLogStore"
		c.Defaults["spark.delta.logStore.s3.impl"] = "kitsune.agent.DeltaLogStore"
	case cat.Is(CatalogIceberg):
		c.iceberg(cat, self)
	case cat.Is(CatalogJDBC):
		c.Conf[self] = "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog"
		c.Conf[self+".url"], c.Conf[self+".driver"] = cat.Database.URL, cat.Database.DriverClass()
		c.Conf[self+".user"] = cat.Database.User
		// Without it PostgreSQL's driver holds a whole table in memory.
		c.Defaults[self+".fetchsize"] = "10000"
	}
	c.Secrets[cat.DatabasePasswordKey()] = cat.DatabasePassword
	for _, bucket := range cat.Buckets() {
		c.bucket(cat, bucketPrefix+bucket)
	}
	for _, settings := range []map[string]string{c.Conf, c.Secrets} {
		maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	}
	if cat.Database != nil && cat.NameInSQL() == SessionCatalog {
		c.Conf["spark.hadoop.hive.metastore.uris"] = "" // or those in the cluster's hive-site.xml would win
	}
	for option, value := range cat.Options {
		c.Conf[self+"."+option] = value
	}
	return c
}

// DatabasePasswordKey is the Spark setting that holds the database's password.
func (cat Catalog) DatabasePasswordKey() string {
	switch {
	case cat.Is(CatalogJDBC):
		return "spark.sql.catalog." + cat.NameInSQL() + ".password"
	case cat.Is(CatalogIceberg):
		return "spark.sql.catalog." + cat.NameInSQL() + ".jdbc.password"
	}
	return "spark.hadoop.javax.jdo.option.ConnectionPassword"
}

func (c *CatalogConf) session(cat Catalog) {
	const hadoop = "spark.hadoop."
	c.Conf["spark.sql.catalogImplementation"] = "hive"
	if cat.Is(CatalogInMemory) {
		c.Conf["spark.sql.catalogImplementation"] = "in-memory"
	}
	c.Conf["spark.sql.warehouse.dir"] = cat.Warehouse
	if !cat.Is(CatalogInMemory) && cat.Metastore == nil && cat.Database == nil {
		c.Conf[LocalWarehouse] = cat.Warehouse
	}
	if m := cat.Metastore; m != nil {
		c.Conf[hadoop+"hive.metastore.uris"] = strings.Join(m.Addresses(), ",")
		c.kerberos(hadoop, *m)
		c.Conf[hadoop+"metastore.catalog.default"] = m.Catalog
		if m.ClientVersion != "" {
			c.Conf["spark.sql.hive.metastore.version"] = m.ClientVersion
			c.Conf["spark.sql.hive.metastore.jars"] = "path"
			c.Conf["spark.sql.hive.metastore.jars.path"] = strings.Join(m.clientJarURLs(), ",")
		}
	}
	if d := cat.Database; d != nil {
		const jdo = hadoop + "javax.jdo.option.Connection"
		c.Conf[jdo+"URL"], c.Conf[jdo+"DriverName"], c.Conf[jdo+"UserName"] = d.URL, d.DriverClass(), d.User
		c.Defaults[hadoop+"datanucleus.connectionPoolingType"] = "DBCP" // Spark lacks Hive's default
	}
}

// Spark would look for a path without a scheme in the cluster's file system.
func (m Metastore) clientJarURLs() []string {
	urls := make([]string, len(m.ClientJars))
	for i, jar := range m.ClientJars {
		if urls[i] = jar; strings.HasPrefix(jar, "/") {
			urls[i] = "file://" + jar
		}
	}
	return urls
}

// kerberos also switches it off, since the cluster's hive-site.xml describes another metastore.
func (c *CatalogConf) kerberos(prefix string, m Metastore) {
	c.Conf[prefix+"hive.metastore.sasl.enabled"] = strconv.FormatBool(m.KerberosPrincipal != "")
	c.Conf[prefix+"hive.metastore.kerberos.principal"] = m.KerberosPrincipal
}

func (c *CatalogConf) iceberg(cat Catalog, self string) {
	c.Conf[self] = "org.apache.iceberg.spark.SparkCatalog"
	if cat.NameInSQL() == SessionCatalog {
		c.Conf[self] = "org.apache.iceberg.spark.SparkSessionCatalog"
	}
	c.Extensions = []string{"org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"}
	c.Conf[self+".warehouse"] = cat.Warehouse
	// With the cache, a session that keeps reading a table never sees what others write to it.
	c.Defaults[self+".cache-enabled"] = "false"
	// Otherwise a session starts in no schema, and a table made there is in no listing.
	c.Defaults[self+".default-namespace"] = "default"
	if cat.S3 != nil {
		// Every type of catalog then reaches S3 through the one client that s3 configures.
		c.Defaults[self+".io-impl"] = "org.apache.iceberg.hadoop.HadoopFileIO"
	}
	switch {
	case cat.Metastore != nil:
		c.Conf[self+".type"], c.Conf[self+".uri"] = "hive", strings.Join(cat.Metastore.Addresses(), ",")
		c.kerberos(self+".hadoop.", *cat.Metastore)
	case cat.Database != nil:
		c.Conf[self+".type"], c.Conf[self+".uri"] = "jdbc", cat.Database.URL
		c.Conf[self+".jdbc.user"] = cat.Database.User
	case cat.REST.ClientID != "":
		c.Conf[self+".oauth2-server-uri"], c.Conf[self+".scope"] = cat.REST.TokenURI, cat.REST.Scope
		c.Secrets[self+".credential"] = cat.REST.ClientID + ":" + cat.RESTSecret
	default:
		c.Secrets[self+".token"] = cat.RESTSecret
	}
	if cat.REST != nil {
		c.Conf[self+".type"], c.Conf[self+".uri"] = "rest", strings.TrimSuffix(strings.TrimSuffix(cat.REST.URI, "/"), "/v1")
	}
}

// bucket scopes the store's settings, so that catalogs with different stores or keys can share an engine.
func (c *CatalogConf) bucket(cat Catalog, prefix string) {
	s := *cat.S3
	c.Defaults["spark.hadoop.fs.s3.impl"] = "org.apache.hadoop.fs.s3a.S3AFileSystem"
	c.Conf[prefix+".endpoint"], c.Conf[prefix+".endpoint.region"] = strings.TrimSuffix(s.Endpoint, "/"), s.Region
	if s.Endpoint != "" {
		c.Conf[prefix+".endpoint.region"] = cmp.Or(s.Region, "us-east-1")
	}
	c.Conf[prefix+".path.style.access"] = strconv.FormatBool(s.PathStyle == nil && s.Endpoint != "" || s.PathStyle != nil && *s.PathStyle)
	if s.AccessKey != "" {
		c.Conf[prefix+".aws.credentials.provider"] = "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
		c.Conf[prefix+".access.key"], c.Secrets[prefix+".secret.key"] = s.AccessKey, cat.S3SecretKey
	}
}
