package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
)

const (
	queueTTL      = 5 * time.Second
	maxDiagnostic = 600
)

// queues remembers briefly who waits in each, so that many launches cost one listing.
type queues struct {
	mu     sync.Mutex
	since  time.Time
	listed map[string][]application
}

// waiting returns a queue's waiting applications, oldest first, or none if YARN will not say.
func (q *queues) waiting(ctx context.Context, rm *resourceManager, queue string) []application {
	q.mu.Lock()
	if time.Since(q.since) > queueTTL {
		q.since, q.listed = time.Now(), map[string][]application{}
	}
	apps, ok := q.listed[queue]
	q.mu.Unlock()
	if !ok {
		apps, _ = rm.applications(ctx, url.Values{"queue": {queue}, "states": {waitingStates}})
		q.mu.Lock()
		defer q.mu.Unlock()
		q.listed[queue] = apps
	}
	return apps
}

var timestamp = regexp.MustCompile(`\[(\w{3} \w{3} \d\d |\d{4}-\d\d-\d\d )[^\]]*\] ?`)

// diagnostics is YARN's text on one line, without the times that would make each reading look new.
func diagnostics(app application) string {
	text := strings.Join(strings.Fields(timestamp.ReplaceAllString(app.Diagnostics, "")), " ")
	return fmt.Sprintf("%.*s", maxDiagnostic, text)
}

func whyWaiting(app application, queue []application) string {
	why := app.ID + " is waiting in queue " + app.Queue
	if len(queue) > 0 {
		ahead := slices.DeleteFunc(slices.Clone(queue), func(other application) bool { return other.StartedTime >= app.StartedTime })
		why += fmt.Sprintf(" at position %d", len(ahead)+1)
	}
	if said := diagnostics(app); said != "" {
		why += ": " + said
	}
	return why
}

var lastWords = regexp.MustCompile(`(?m)^kitsune: failed: (.*)`)

func whyEnded(app application) string {
	why := app.ID + " ended as " + app.FinalStatus
	// A driver's own words come after a page of YARN's, among the last lines of its output.
	if m := lastWords.FindStringSubmatch(app.Diagnostics); m != nil {
		return why + ": its driver could not start: " + m[1]
	}
	if said := cmp.Or(submit.Cause(app.Diagnostics), diagnostics(app)); said != "" {
		why += ": " + said
	}
	return why
}

// refusals are the failures of a submission that would only recur. spark-submit has nothing but its
// text to tell them by.
var refusals = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{
		regexp.MustCompile(`User \S+ does not have permission to submit .*|User \S+ cannot submit applications to queue .*`),
		"YARN does not let {user} use queue {queue}; an administrator can change the queue's ACL or the queue mapping",
	},
	{
		regexp.MustCompile(`submitted by user \S+ to (unknown|non-leaf) queue.*`),
		"YARN has no queue {queue} that takes applications; an administrator can create it or change the queue mapping",
	},
	{
		regexp.MustCompile(`Required (AM|executor) memory .*? of this cluster|Invalid resource request.*`),
		"a container would be larger than YARN allows; lower the pool's memory or cores",
	},
	{
		regexp.MustCompile(`User: \S+ is not allowed to impersonate \S+|Unauthorized connection for super-user.*`),
		"Hadoop does not let the gateway act as {user}; an administrator can change hadoop.proxyuser.* in core-site.xml",
	},
	{
		regexp.MustCompile(`Permission denied: user=.*`),
		"{user} may not write to the cluster's file system where Spark stages its files; an administrator can create their home directory",
	},
}

// whyRefused turns what spark-submit said into the error of a launch.
func whyRefused(cause, user, queue string) error {
	for _, refusal := range refusals {
		if said := refusal.pattern.FindString(cause); said != "" {
			said, _, _ = strings.Cut(said, "; ")
			advice := strings.NewReplacer("{user}", user, "{queue}", queue).Replace(refusal.advice)
			return engine.Final(fmt.Errorf("%s (%s)", advice, said))
		}
	}
	return errors.New("spark-submit failed: " + cause)
}
