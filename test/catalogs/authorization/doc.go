// Package authorization tests a pool's authorization plugin, with one of its own that hooks into
// Spark and finds the user as Kyuubi's plugin for Ranger does.
package authorization
