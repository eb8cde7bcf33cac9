package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// nodeTimeout is short, since a list is most wanted while a node is in trouble.
const nodeTimeout = 3 * time.Second

// Nodes is the way to the gateway's other nodes, each of which passes what it is asked to Answer.
type Nodes interface {
	Others() (addresses []string)
	Ask(ctx context.Context, address string, request []byte) ([]byte, error)
}

// survey asks a node for some of its sessions or statements, and may have it stop them.
type survey struct {
	Sessions bool                `json:"sessions"` // else statements
	ID       string              `json:"id"`
	Filter   api.StatementFilter `json:"filter"`
	Paging   Paging              `json:"paging"`
	Stop     *stopOrder          `json:"stop"`
}

// stopOrder holds for the one item with the survey's ID, if the scope owns its pool.
type stopOrder struct {
	Actor string     `json:"actor"`
	Scope *api.Scope `json:"scope"`
}

// findings has one item more than the survey's page, if there are more.
type findings struct {
	Sessions   []api.Session   `json:"sessions"`
	Statements []api.Statement `json:"statements"`
	warning    string          // names the nodes that did not answer
}

// Answer serves another node's request. That node has checked its caller's role.
func (s *Server) Answer(request []byte) []byte {
	var q survey
	if json.Unmarshal(request, &q) != nil {
		return nil
	}
	answer, _ := json.Marshal(s.surveyHere(q)) //nolint:errchkjson // The asker reports an empty answer.
	return answer
}

func (s *Server) surveyHere(q survey) (f findings) {
	skips := func(id, user, pool string) bool {
		return !selects(q.ID, id) || !selects(q.Filter.User, user) || !selects(q.Filter.Pool, pool)
	}
	stop := func(id, pool string, act func(id, actor string)) {
		if q.Stop != nil && id == q.ID && owns(q.Stop.Scope, pool) == nil {
			act(id, q.Stop.Actor)
		}
	}
	q.Paging.Limit++
	if q.Sessions {
		for session := range s.backend.Sessions.SessionsAfter(q.Paging.After) {
			if skips(session.ID, session.User, session.Pool) {
				continue
			}
			stop(session.ID, session.Pool, s.backend.Work.StopSession)
			session.Node = s.backend.Node
			if f.Sessions = append(f.Sessions, session); len(f.Sessions) >= q.Paging.Limit {
				break
			}
		}
		return f
	}
	list := s.backend.Work.Statements
	if q.Filter.Ended {
		list = s.backend.Past.EndedStatements
	}
	all := slices.DeleteFunc(list(), func(e api.Statement) bool { return skips(e.ID, e.User, e.Pool) })
	f.Statements = page(all, q.Paging, statementKey).Body.Items
	for i, statement := range f.Statements {
		f.Statements[i].Node = s.backend.Node
		stop(statement.ID, statement.Pool, s.backend.Work.CancelStatement)
	}
	return f
}

// surveyAll asks every node, unless this one has the item that is named.
func (s *Server) surveyAll(ctx context.Context, q survey) findings {
	all := s.surveyHere(q)
	if s.backend.Nodes == nil || q.ID != "" && len(all.Sessions)+len(all.Statements) > 0 {
		return all
	}
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	request, _ := json.Marshal(q) //nolint:errchkjson // It has plain fields.
	others := s.backend.Nodes.Others()
	answers, errs := make([]findings, len(others)), make([]error, len(others))
	var asking sync.WaitGroup
	for i, address := range others {
		asking.Go(func() {
			var answer []byte
			if answer, errs[i] = s.backend.Nodes.Ask(ctx, address, request); errs[i] == nil && json.Unmarshal(answer, &answers[i]) != nil {
				errs[i] = errOlderNode
			}
		})
	}
	asking.Wait()
	var silent []string
	for i, answer := range answers {
		all.Sessions, all.Statements = append(all.Sessions, answer.Sessions...), append(all.Statements, answer.Statements...)
		if errs[i] != nil {
			silent = append(silent, fmt.Sprintf("the node at %s did not answer (%v)", others[i], errs[i]))
		}
	}
	all.warning = strings.Join(silent, "; ")
	return all
}

var errOlderNode = errors.New("it may run an older Kitsune")
