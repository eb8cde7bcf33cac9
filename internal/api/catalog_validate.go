package api

import (
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	catalogTypes = []string{CatalogInMemory, CatalogLocal, CatalogHive, CatalogDelta, CatalogIceberg, CatalogJDBC}

	sqlName        = regexp.MustCompile(`^\w+$`)
	bucketName     = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
	javaClass      = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*(\.[\pL_$][\pL\pN_$]*)*$`)
	hiveVersion    = regexp.MustCompile(`^[2-4]\.\d+\.\d+$`)
	hivePrincipal  = regexp.MustCompile(`^[^/@\s]+/[^/@\s]+@[^/@\s]+$`)
	passwordInURL  = regexp.MustCompile(`(?i)(password|pwd)\d?=|//[^/@?;]*:[^/@?;]*@|:thin:[^/@]+/[^@]+@`)
	secretOption   = regexp.MustCompile(`(?i)(^|\.)(token|credential|authorization)$`)
	absoluteOrAURL = regexp.MustCompile(`^([a-z][a-z0-9+.-]*:)?/`)
)

// Validate reports what is wrong with the catalog, whichever pool attaches it.
func (cat Catalog) Validate() Problems {
	c := newChecker(cat.Ref())
	if !cat.Is(catalogTypes...) {
		c.at("type").oneOf(cat.Type, catalogTypes...)
		return c.done()
	}
	c.catalogName(cat)
	c.catalogSource(cat)
	c.at("warehouse").warehouse(cat)
	c.at("jars").catalogJars(cat)
	if cat.Metastore != nil {
		c.at("metastore").metastore(*cat.Metastore, cat.NameInSQL() == SessionCatalog)
	}
	if cat.Database != nil {
		c.at("database").database(*cat.Database)
	}
	if cat.REST != nil {
		c.at("rest").rest(*cat.REST, cat.RESTSecretVersion != nil)
	}
	if cat.S3 != nil {
		c.at("s3").s3(cat)
	}
	c.at("database_password").secret(cat.DatabasePassword, cat.DatabasePasswordVersion, cat.Database != nil && cat.Database.User != "", "database.user")
	c.at("rest_secret").secret(cat.RESTSecret, cat.RESTSecretVersion, cat.REST != nil, "rest")
	c.at("s3_secret_key").secret(cat.S3SecretKey, cat.S3SecretKeyVersion, cat.S3 != nil && cat.S3.AccessKey != "", "s3.access_key")
	c.at("options").catalogOptions(cat)
	return c.done()
}

func (c checker) catalogName(cat Catalog) {
	c = c.at("sql_name")
	switch name := cat.NameInSQL(); {
	case cat.SQLName != "" && !sqlName.MatchString(name):
		c.errorf("%q is not a plain SQL name: use letters, digits and '_'", name)
	case !cat.Is(CatalogIceberg, CatalogJDBC) && name != SessionCatalog:
		c.errorf("Spark serves a catalog of type %s only as %s, where tables need no catalog name: omit sql_name", cat.Type, SessionCatalog)
	case name == SessionCatalog && (cat.Is(CatalogJDBC) || cat.Is(CatalogIceberg) && cat.Metastore == nil):
		c.errorf("only a catalog in a Hive Metastore can be %s: give this one another name, and make it the pool's default_catalog", SessionCatalog)
	}
}

// catalogSource checks that the catalog names one place for its table definitions, of a kind that its type can use.
func (c checker) catalogSource(cat Catalog) {
	var fitting, given []string
	for _, source := range []struct {
		attribute string
		set, fits bool
	}{
		{"metastore", cat.Metastore != nil, cat.Is(CatalogHive, CatalogDelta, CatalogIceberg)},
		{"database", cat.Database != nil, !cat.Is(CatalogInMemory, CatalogLocal)},
		{"rest", cat.REST != nil, cat.Is(CatalogIceberg)},
	} {
		switch {
		case source.fits:
			fitting = append(fitting, source.attribute)
			if source.set {
				given = append(given, source.attribute)
			}
		case source.set:
			c.at(source.attribute).errorf("a catalog of type %s has no %s", cat.Type, source.attribute)
		}
	}
	if len(given) > 1 {
		c.at(given[1]).errorf("set only one of %s", strings.Join(given, " and "))
	}
	if len(given) == 0 && len(fitting) > 0 && !cat.Is(CatalogDelta) {
		c.at(fitting[0]).errorf("a catalog of type %s needs %s", cat.Type, strings.Join(fitting, " or "))
	}
	if cat.Is(CatalogJDBC) && cat.S3 != nil {
		c.at("s3").errorf("a catalog of type jdbc keeps its tables in its database")
	}
}

func (c checker) warehouse(cat Catalog) {
	switch {
	case cat.Warehouse == "" && cat.Is(CatalogIceberg, CatalogHive, CatalogDelta) && cat.Database != nil:
		c.errorf("say where the tables go: no metastore service decides that for this catalog")
	case cat.Warehouse == "":
	case cat.Is(CatalogJDBC):
		c.errorf("a catalog of type jdbc keeps its tables in its database")
	case passwordInURL.MatchString(cat.Warehouse):
		c.errorf("holds a password, which belongs in s3_secret_key")
	case cat.REST == nil && !absoluteOrAURL.MatchString(cat.Warehouse):
		c.errorf("%q is neither a URL, such as s3a://bucket/path, nor an absolute path", cat.Warehouse)
	case bucketOf(cat.Warehouse) != "" && cat.Is(CatalogLocal):
		c.errorf("the local metastore cannot reach S3: use a catalog of type hive, or give each table a LOCATION")
	default:
		c.word(cat.Warehouse)
	}
}

func (c checker) jar(pattern string) {
	dir, file := path.Split(pattern)
	switch {
	case !strings.HasPrefix(dir, "/") || strings.Contains(dir, "/../") || strings.ContainsAny(pattern, `,:#%${\`) || strings.ContainsAny(dir, "*?["):
		c.errorf(`%q is not a plain absolute path on the gateway's host: leave out '..' and any of , : # %% $ { \, and keep wildcards to the file name`, pattern)
	case !strings.HasSuffix(file, ".jar") && !strings.HasSuffix(file, "*"):
		c.errorf("%q is not a jar; for those in a directory write %s/*.jar", pattern, strings.TrimSuffix(pattern, "/"))
	}
}

func (c checker) metastore(m Metastore, session bool) {
	for _, address := range m.Addresses() {
		if u, err := url.Parse(address); err != nil || u.Scheme != "thrift" || u.Hostname() == "" || u.Path != "" || u.User != nil {
			c.at("uris").errorf("give each address of the metastore in the form thrift://host:9083")
			break
		}
	}
	if m.KerberosPrincipal != "" && !hivePrincipal.MatchString(m.KerberosPrincipal) {
		c.at("kerberos_principal").errorf("%q is not the principal of a service, such as hive/_HOST@EXAMPLE.COM", m.KerberosPrincipal)
	}
	c.at("client_jars").each(m.ClientJars, func(c checker, jar string) {
		if !absoluteOrAURL.MatchString(jar) || strings.Contains(jar, ",") {
			c.errorf("%q is neither one URL nor one absolute path", jar)
		}
	})
	switch {
	case !session && (m.ClientVersion != "" || m.Catalog != "" || len(m.ClientJars) > 0):
		c.errorf("Iceberg uses the Hive client that comes with Spark, so client_version, client_jars and catalog would have no effect")
	case m.ClientVersion != "" && !hiveVersion.MatchString(m.ClientVersion):
		c.at("client_version").errorf("%q is not a full version of Hive 2, 3 or 4, such as 3.1.3", m.ClientVersion)
	case (m.ClientVersion == "") != (len(m.ClientJars) == 0):
		c.at("client_version").errorf("set client_version and client_jars together, or neither for the client that comes with Spark")
	case m.Catalog != "" && m.ClientVersion < "3":
		c.at("catalog").errorf("a client before Hive 3 ignores this and uses the metastore's own default: set client_version and client_jars too")
	}
	c.at("catalog").optionalWord(m.Catalog)
}

func (c checker) database(d Database) {
	switch {
	case passwordInURL.MatchString(d.URL):
		c.at("url").errorf("holds a password, which plans and the state would show: move it to database_password")
	case !strings.HasPrefix(d.URL, "jdbc:"):
		c.at("url").errorf("%q is not a JDBC URL, such as jdbc:postgresql://db.example.com/metastore", d.URL)
	case d.DriverClass() == "":
		c.at("driver").errorf("name the driver's class, which is known only for jdbc:postgresql, jdbc:mysql and jdbc:mariadb")
	case !javaClass.MatchString(d.DriverClass()):
		c.at("driver").errorf("%q is not the name of a Java class", d.Driver)
	default:
		c.at("url").word(d.URL)
	}
	c.at("user").optionalWord(d.User)
}

func (c checker) optionalWord(s string) {
	if s != "" {
		c.word(s)
	}
}

func (c checker) rest(r RESTCatalog, hasSecret bool) {
	c.at("uri").httpURL(r.URI, hasSecret)
	if r.TokenURI != "" {
		c.at("token_uri").httpURL(r.TokenURI, hasSecret)
	}
	switch {
	case r.ClientID == "" && (r.TokenURI != "" || r.Scope != ""):
		c.at("client_id").errorf("token_uri and scope are for a client_id")
	case r.ClientID != "" && !hasSecret:
		c.at("client_id").errorf("needs rest_secret and rest_secret_version")
	case strings.Contains(r.ClientID, ":"):
		c.at("client_id").errorf("must not hold ':'; the secret belongs in rest_secret")
	}
}

func (c checker) httpURL(text string, carriesSecret bool) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil:
		c.errorf("must be a URL that starts with https:// or http:// and holds no user name")
	case carriesSecret && u.Scheme == "http" && !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname()):
		c.warnf("the secret crosses the network unencrypted; use https")
	}
}

func (c checker) s3(cat Catalog) {
	if cat.S3.Endpoint != "" {
		c.at("endpoint").httpURL(cat.S3.Endpoint, false)
	}
	if cat.S3.AccessKey != "" && cat.S3SecretKeyVersion == nil {
		c.at("access_key").errorf("needs s3_secret_key and s3_secret_key_version")
	}
	c.at("region").optionalWord(cat.S3.Region)
	c.at("access_key").optionalWord(cat.S3.AccessKey)
	if len(cat.Buckets()) == 0 {
		c.at("buckets").errorf("say which buckets these settings are for, here or with a warehouse such as s3a://bucket/path")
	}
	for _, bucket := range cat.Buckets() {
		if !bucketName.MatchString(bucket) {
			c.at("buckets").errorf("%q is not the name of a bucket: use 3 to 63 lower-case letters, digits, '.' and '-'", bucket)
		}
	}
}

// secret never quotes the value. It goes by the version where it can, since a plan has no secrets.
func (c checker) secret(value string, version *int, usable bool, partner string) {
	switch {
	case (value != "" || version != nil) && !usable:
		c.errorf("has no use without %s", partner)
	case value != strings.TrimSpace(value) || strings.ContainsFunc(value, unicode.IsControl):
		c.errorf("starts or ends with white space, which Spark would drop, or holds a control character; trimspace() removes the newline of a file")
	case strings.Contains(value, "${"):
		c.errorf("holds ${, which Spark and Hadoop would read as a reference to a setting")
	}
}

// typedOptions are those that attributes set.
var typedOptions = strings.Fields("type catalog-impl uri url warehouse driver user jdbc.user oauth2-server-uri scope")

func (c checker) catalogOptions(cat Catalog) {
	if len(cat.Options) > 0 && !cat.Is(CatalogIceberg, CatalogJDBC) {
		c.errorf("a catalog of type %s has no options: Spark's settings go in the pool's spark_conf", cat.Type)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(cat.Options)) {
		switch {
		case key == "" || strings.ContainsFunc(key, unicode.IsSpace) || strings.HasPrefix(key, "spark."):
			c.at(key).errorf("give the option's own name, such as fetchsize, without Spark's prefix")
		case slices.Contains(typedOptions, strings.ToLower(key)):
			c.at(key).errorf("the catalog's other attributes set this")
		case secretKey.MatchString(key) || secretOption.MatchString(key):
			c.at(key).errorf("this is a secret, which plans and the state would show: use the catalog's write-only attributes, or the pool's secret_spark_conf")
		}
	}
}
