// Package engine owns the life of Spark engines: which one a session gets, when one is launched,
// and when it is replaced or stopped. It starts them through a Launcher and knows no cluster's
// details, and nothing of sessions beyond their number.
//
// The registry of engines lives in the store, so that every gateway node sees the same ones and a
// restarted node adopts them. Each node keeps a copy, and needs the store only to change it.
package engine

import (
	"context"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
)

// Launcher starts and kills engines on one cluster. It finds them by id alone, so that any node
// can take over from one that died at any point. Its methods are called concurrently.
type Launcher interface {
	// Launch returns once the cluster has taken the engine. It may be called again after Kill.
	Launch(ctx context.Context, spec Spec) error
	// Status reports an engine that the cluster does not know as Ended.
	Status(ctx context.Context, id string) (Status, error)
	// Kill ends an engine at once and frees what it held. An unknown id is no error.
	Kill(ctx context.Context, id string) error
	// List returns the ids that hold anything on the cluster.
	List(ctx context.Context) ([]string, error)
}

// Cluster is a launcher and what the manager must know of it.
type Cluster struct {
	Launcher
	// OnHost means that engines run on the gateway's host. They listen on loopback, and hold a
	// launch slot until they are up, since their start competes with running queries.
	OnHost bool
	// Registrar is the address at which this cluster's engines reach this node.
	Registrar string
}

// Spec is an engine to launch.
type Spec struct {
	policy.Launch // its Conf may hold secrets

	ID     string
	Name   string // for people
	Labels map[string]string
	// Bootstrap is a secret file whose path is the agent's one argument.
	Bootstrap []byte
}

// Phase is how far a cluster has got with an engine.
type Phase int

// An engine waits for resources, runs, and ends.
const (
	Waiting Phase = iota
	Running
	Ended
)

// Status is a cluster's view of an engine.
type Status struct {
	Phase Phase
	// Detail says why it is waiting or why it ended.
	Detail string
	// Final says of an engine that ended before it was up that trying again cannot help.
	Final bool
}

// Final marks a launch error that trying again cannot cure.
func Final(err error) error { return final{err} }

type final struct{ error }

func (f final) Unwrap() error { return f.error }
