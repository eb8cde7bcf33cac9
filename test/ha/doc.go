// Package ha is the acceptance suite for several gateways on ZooKeeper. The ensemble is three real
// servers from Spark's jars. Only TestFaults needs the containerized stack.
package ha
