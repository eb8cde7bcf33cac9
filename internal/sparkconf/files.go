package sparkconf

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	// spark-submit opens these on the host that it runs on.
	submittedFiles = folded(`spark.files spark.jars spark.archives spark.submit.pyFiles spark.jars.ivy spark.jars.ivySettings
		spark.jars.repositories spark.yarn.dist.files spark.yarn.dist.jars spark.yarn.dist.archives spark.yarn.dist.pyFiles
		spark.yarn.jars spark.yarn.archive spark.kerberos.keytab spark.metrics.conf spark.kubernetes.*File
		spark.kubernetes.kerberos.krb5.path`)
	// The driver opens these wherever it runs.
	driverFiles       = folded(`spark.scheduler.allocation.file spark.sql.hive.metastore.jars.path`)
	driverSearchPaths = folded(`spark.driver.extraClassPath spark.driver.extraLibraryPath`)

	uriScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(//[^/]*)?`)
)

// HostFiles lists the files on the gateway's host that a setting names. For a glob it gives the
// directory that holds every match. It fails on a name whose target cannot be told from its text.
func HostFiles(key, value string, driverOnHost bool) ([]string, error) {
	var names []string
	switch key = strings.ToLower(key); {
	case submittedFiles.Match(key), driverOnHost && driverFiles.Match(key):
		names = strings.Split(value, ",")
	case driverOnHost && driverSearchPaths.Match(key):
		names = strings.Split(value, ":")
	}
	var files []string
	for _, name := range names {
		name = strings.TrimSpace(name)
		if strings.Contains(name, "${") {
			return nil, fmt.Errorf("%q holds a ${...} reference: write the path out", name)
		}
		file := name
		if m := uriScheme.FindStringSubmatch(name); m != nil {
			scheme := strings.ToLower(m[1])
			if m[2] != "" && scheme != "file" && scheme != "local" || scheme == "local" && !driverOnHost {
				continue
			}
			file = name[len(m[0]):]
		}
		if name == "" {
			continue
		}
		file, _, _ = strings.Cut(file, "#")
		file, err := url.PathUnescape(file)
		if err != nil || !strings.HasPrefix(file, "/") || slices.Contains(strings.Split(file, "/"), "..") || strings.ContainsAny(file, `{\`) {
			return nil, fmt.Errorf("%q is neither a URL nor a plain absolute path: leave out '..', braces and backslashes", name)
		}
		if wild := strings.IndexAny(file, "*?["); wild >= 0 {
			file = file[:strings.LastIndexByte(file[:wild], '/')+1]
		}
		files = append(files, file)
	}
	return files, nil
}

var steering = folded(`spark.jars.packages spark.jars.ivy* spark.kerberos.keytab spark.kerberos.principal spark.yarn.keytab
	spark.yarn.principal spark.yarn.archive spark.yarn.jars spark.hadoop.yarn.* spark.hadoop.hadoop.security.*
	spark.hadoop.fs.defaultFS spark.hadoop.fs.default.name spark.hadoop.fs.viewfs.*`)

// SteersSubmission reports whether a canonical key would make spark-submit for YARN load other code,
// log in or submit elsewhere, or take the host's files for a cluster's.
func SteersSubmission(key string) bool { return steering.Match(strings.ToLower(key)) }
