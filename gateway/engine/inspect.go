package engine

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// LogLocator is a Launcher whose cluster keeps engines' output.
type LogLocator interface {
	// LocateLog says in a sentence where the whole of an engine's output is.
	LocateLog(ctx context.Context, id string) string
}

// logCopy is how far this node has copied the log of an engine on a cluster. Every node copies it
// as it grows, since nothing can be asked of an engine that has crashed.
type logCopy struct {
	mu      sync.Mutex // held during a call to the engine
	started bool
	end     int64
}

// copyLog brings the copy up to date, unless it has reached the given position.
func (m *Manager) copyLog(ctx context.Context, e *engine, agent spark.Agent, unless int64) error {
	if m.Logs == "" || m.cluster(e).OnHost {
		return nil
	}
	c := &e.logCopy
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.end >= unless {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeInterval)
	defer cancel()
	piece, err := agent.Log(ctx, c.end)
	if err != nil {
		return err
	}
	if piece.From > c.end {
		piece.Text = fmt.Sprintf("kitsune: %d characters are missing from this copy here\n%s", piece.From-c.end, piece.Text)
	}
	write := m.Logs.Replace // an earlier run of this gateway may have copied the same lines
	if c.started {
		write = m.Logs.Append
	}
	if err = write(e.id, piece.Text); err == nil {
		c.started, c.end = true, piece.End
	}
	return err
}

// RefreshLog brings this node's copy of an engine's log up to date if it can. It returns what a
// reader should know about the copy, which is nothing if that is the output itself.
func (m *Manager) RefreshLog(ctx context.Context, id string) (note string) {
	known := slices.Concat(m.Engines(), m.StoppedEngines())
	i := slices.IndexFunc(known, func(e api.Engine) bool { return e.ID == id })
	if i < 0 || m.Clusters[known[i].Cluster].OnHost {
		return ""
	}
	note = fmt.Sprintf("Cluster %q had the whole output, and its executors'.", known[i].Cluster)
	if locator, ok := m.Clusters[known[i].Cluster].Launcher.(LogLocator); ok {
		ctx, cancel := context.WithTimeout(ctx, probeInterval)
		defer cancel()
		note = locator.LocateLog(ctx, id)
	}
	if e, agent := m.running(id); agent != nil {
		const anyPosition = 1<<63 - 1
		if err := m.copyLog(ctx, e, agent, anyPosition); err != nil {
			note = fmt.Sprintf("The latest lines may be missing: %v. %s", err, note)
		}
	}
	return note
}

// Page gets a page of an engine's Spark UI, as spark.Inspector does.
func (m *Manager) Page(ctx context.Context, id string, target *url.URL) (*http.Response, error) {
	_, agent := m.running(id)
	if agent == nil {
		return nil, fmt.Errorf("engine %s is not running", id)
	}
	return agent.Page(ctx, target)
}

// running returns no agent for an engine that is not ready or has stopped.
func (m *Manager) running(id string) (*engine, spark.Agent) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.engines[id]; e != nil && e.live() {
		return e, e.agent
	}
	return nil, nil
}

func (m *Manager) sweepLogs() {
	m.warn("cannot delete old engine logs", m.Logs.Sweep(func(id string) bool {
		e, _ := m.running(id)
		return e != nil
	}))
}
