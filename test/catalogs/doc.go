// Package catalogs tests kitsune_catalog against real services on loopback: a Hive Metastore on
// PostgreSQL, SeaweedFS, MySQL and Iceberg's REST server.
package catalogs
