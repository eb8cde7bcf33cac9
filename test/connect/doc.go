// Package connect runs real PySpark against a gateway's Spark Connect listener and local engines.
package connect
