// Package audit writes a node's audit log: rotated files of JSON lines. It never makes a caller wait
// for the disk, and never loses a record without saying so. It knows nothing of what records mean.
package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

const (
	defaultMaxSize  = 100 << 20
	defaultMaxFiles = 10
	// maxBacklog is how much waits in memory for a disk that is full or stuck.
	maxBacklog = 32 << 20
	// flushInterval lets a burst share one write and one sync.
	flushInterval = 100 * time.Millisecond
	retryInterval = time.Second
	nagInterval   = time.Minute
)

// Settings is the `audit` section of the server's file. Zero means the default.
type Settings struct {
	Disabled bool       `yaml:"disabled"`
	Dir      string     `yaml:"dir"`
	MaxSize  units.Size `yaml:"max_size"`  // of one file
	MaxFiles int        `yaml:"max_files"` // beside the current one
	// Required refuses sessions and statements while the log cannot be written.
	Required bool `yaml:"required"`
}

// Directory is where the files are.
func (s Settings) Directory(dataDir string) string {
	return cmp.Or(s.Dir, filepath.Join(dataDir, "logs", "audit"))
}

// Health is how the log has fared.
type Health struct {
	Err     error // of the last write
	Backlog int   // bytes that are not on disk yet
	Lost    int64 // records, since the start
}

// Log is safe for concurrent use.
type Log struct {
	settings Settings
	node     string
	log      *slog.Logger
	files    *files // nil if disabled
	wake     chan struct{}
	stop     chan struct{}
	stopped  chan struct{}

	mu      sync.Mutex
	backlog []byte
	health  Health
	gap     gap
}

// gap is a run of records that the backlog had no room for.
type gap struct {
	Lost  int64     `json:"lost"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Open fails if the log cannot be opened for writing.
func Open(s Settings, dataDir, node string, log *slog.Logger) (*Log, error) {
	switch {
	case s.MaxFiles < 0:
		return nil, errors.New("audit.max_files cannot be negative")
	case s.Disabled && s.Required:
		return nil, errors.New("audit cannot be both disabled and required")
	case s.Disabled:
		return &Log{}, nil
	}
	f := &files{dir: s.Directory(dataDir), maxSize: cmp.Or(int64(s.MaxSize), defaultMaxSize), maxFiles: cmp.Or(s.MaxFiles, defaultMaxFiles)}
	if err := f.open(); err != nil {
		return nil, fmt.Errorf("open the audit log: %w; audit.dir chooses another directory", err)
	}
	l := &Log{settings: s, node: node, log: log, files: f, wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	go l.run()
	return l, nil
}

// Write adds a line with the time, the event, the node, and the fields of each part. A part is a
// struct or a map.
func (l *Log) Write(event string, parts ...any) {
	if l.files == nil {
		return
	}
	line := l.line(event, parts...)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gap.Lost > 0 || len(l.backlog)+len(line) > maxBacklog {
		now := time.Now().UTC()
		l.gap = gap{l.gap.Lost + 1, cmp.Or(l.gap.From, now), now}
		l.health.Lost++
	} else {
		l.backlog = append(l.backlog, line...)
	}
	wait.Signal(l.wake)
}

func (l *Log) line(event string, parts ...any) []byte {
	head := struct {
		Time  time.Time `json:"time"`
		Event string    `json:"event"`
		Node  string    `json:"node"`
	}{time.Now().UTC(), event, l.node}
	line := []byte("{")
	for _, part := range append([]any{head}, parts...) {
		object, err := json.Marshal(part)
		if err != nil {
			l.log.Error("part of an audit record cannot be encoded", "event", event, "error", err)
		} else if len(object) > len("{}") && object[0] == '{' {
			line = append(append(line, object[1:len(object)-1]...), ',')
		}
	}
	return append(line[:len(line)-1], "}\n"...)
}

// Health never waits for the disk.
func (l *Log) Health() Health {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.health
	h.Backlog = len(l.backlog)
	if h.Err == nil && l.gap.Lost > 0 {
		h.Err = errors.New("the disk does not keep up")
	}
	return h
}

// Refusal says why no work may start, if the log is required and failing.
func (l *Log) Refusal() error {
	if l.settings.Required && l.Health().Err != nil {
		return errors.New("this gateway cannot write its audit log, and runs nothing until it can: tell its operator")
	}
	return nil
}

// Close writes the backlog, or else says how much of it is lost.
func (l *Log) Close() error {
	if l.files == nil {
		return nil
	}
	close(l.stop)
	<-l.stopped
	err := l.flush()
	if err == nil {
		err = l.flush() // a gap's record
	}
	if err != nil {
		err = fmt.Errorf("the last %d bytes of the audit log are lost: %w", l.Health().Backlog, err)
	}
	return errors.Join(err, l.files.close())
}

func (l *Log) run() {
	defer close(l.stopped)
	var complained time.Time
	for {
		select {
		case <-l.wake:
		case <-l.stop:
			return
		}
		pause := flushInterval
		if err := l.flush(); err != nil {
			if h := l.Health(); time.Since(complained) >= nagInterval {
				complained = time.Now()
				l.log.Error("cannot write the audit log; records wait in memory", "error", err, "waiting_bytes", h.Backlog, "lost_records", h.Lost)
			}
			pause = retryInterval
			wait.Signal(l.wake)
		} else if !complained.IsZero() {
			complained = time.Time{}
			l.log.Info("the audit log is being written again")
		}
		select {
		case <-time.After(pause):
		case <-l.stop:
			return
		}
	}
}

func (l *Log) flush() error {
	l.mu.Lock()
	lines := l.backlog
	l.mu.Unlock()
	n, err := l.files.write(lines)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.backlog, l.health.Err = l.backlog[n:], err
	if err == nil && l.gap.Lost > 0 {
		l.log.Error("the audit log has a gap", "lost_records", l.gap.Lost, "from", l.gap.From, "until", l.gap.Until)
		l.backlog, l.gap = append(l.backlog, l.line("gap", l.gap)...), gap{}
		wait.Signal(l.wake)
	}
	return err
}
