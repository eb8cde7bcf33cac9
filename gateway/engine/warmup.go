package engine

import (
	"context"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// warmUpSQL loads and compiles the paths that most first queries take: the parser, code
// generation, a shuffle, a join, the result path and the catalog's client. It reads no user data.
var warmUpSQL = []string{
	"SELECT 1, 'a', current_database()",
	"SELECT id, CAST(id AS STRING), id / 3, CAST(id AS DECIMAL(18, 2)), timestamp_seconds(id) FROM range(20000) WHERE id % 7 > 0",
	"SELECT id % 10 AS k, count(*), sum(id), avg(id) FROM range(20000) GROUP BY k ORDER BY k",
	"SELECT a.id, b.id FROM range(1000) a JOIN range(100) b ON a.id = b.id ORDER BY 1 DESC LIMIT 10",
	"SHOW DATABASES",
}

const (
	warmUpRounds = 3
	warmUpLimit  = 30 * time.Second
)

// warmUp gives way as soon as a session is waiting for the engine. A failure here is left for a
// real statement to report.
func (m *Manager) warmUp(ctx context.Context, e *engine, agent spark.Agent, session spark.Ref) {
	limit := warmUpLimit
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for range warmUpRounds {
		for _, sql := range warmUpSQL {
			m.mu.Lock()
			wanted := e.sessions() > 0 && !e.spare()
			m.mu.Unlock()
			if wanted || spark.Run(ctx, agent, session, sql) != nil {
				return
			}
		}
	}
}
