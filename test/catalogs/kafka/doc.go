// Package kafka tests reading topics from a real broker, whose Kerberos realm trusts no other.
package kafka
