package api

import "strings"

// Library is code that a catalog needs and Spark does not come with.
type Library struct {
	Name  string // for people
	Class string // one of its classes
}

// Libraries lists what must be on the class path of the catalog's engines.
func (cat Catalog) Libraries() []Library {
	var needed []Library
	switch {
	case cat.Is(CatalogDelta):
		needed = []Library{
			{"io.delta:delta-storage", "io.delta.storage.LogStore"},
			{"io.delta:delta-spark for this Spark", "org.apache.spark.sql.delta.catalog.DeltaCatalog"},
		}
	case cat.Is(CatalogIceberg):
		needed = []Library{{"org.apache.iceberg:iceberg-spark-runtime for this Spark", "org.apache.iceberg.spark.SparkCatalog"}}
	}
	if cat.Database != nil {
		needed = append(needed, Library{"the database's JDBC driver", cat.Database.DriverClass()})
	}
	if cat.S3 != nil {
		needed = append(needed,
			Library{"software.amazon.awssdk:bundle", "software.amazon.awssdk.transfer.s3.S3TransferManager"},
			Library{"org.apache.hadoop:hadoop-aws at the version of Spark's Hadoop", "org.apache.hadoop.fs.s3a.S3AFileSystem"})
	}
	return needed
}

func (c checker) catalogJars(cat Catalog) {
	c.each(cat.Jars, checker.jar)
	var names []string
	for _, library := range cat.Libraries() {
		names = append(names, library.Name)
	}
	if cat.Jars == nil && names != nil {
		c.warnf("the engines need %s; if the Spark installation has that already, say so with jars = []", strings.Join(names, ", "))
	}
}
