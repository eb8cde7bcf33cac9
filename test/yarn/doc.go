// Package yarn is the acceptance suite of engines on YARN. It configures a gateway through Terraform,
// queries it through kerberized beeline, and takes the ResourceManager and HDFS as its witnesses.
package yarn
