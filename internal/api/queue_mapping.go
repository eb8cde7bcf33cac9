package api

import (
	"regexp"
	"strings"
)

// Placeholders in queue names.
const (
	PlaceholderUser  = "{user}"
	PlaceholderGroup = "{group}"
)

// QueueMapping chooses the cluster queue of an engine, and says which others a client may ask for.
type QueueMapping struct {
	Name          string            `json:"name" doc:"Name of the mapping."`
	Priority      *int              `json:"priority,omitzero" default:"100" doc:"The matching mapping with the lowest priority wins; ties go by name."`
	Match         *Match            `json:"match,omitzero" doc:"Sessions that the mapping applies to. Omitted: all."`
	Queue         string            `json:"queue" doc:"Queue used unless the client asks for another. {user} and {group} stand for the session's."`
	AllowedQueues []string          `json:"allowed_queues,omitzero" doc:"Other queues that a client may ask for with spark.yarn.queue. They take the same placeholders, and * as a wildcard."`
	Labels        map[string]string `json:"labels,omitzero" doc:"Free-form notes, such as a team or cost centre. They change no behaviour."`
}

// QueueRule describes the names that IsQueue accepts.
const QueueRule = "use up to 255 letters, digits, '_', '-' and '@', in parts joined by dots"

var queuePattern = regexp.MustCompile(`^[\pL\pN_][\pL\pN_@-]*(\.[\pL\pN_@-]+)*$`)

// IsQueue reports whether s can name a queue.
func IsQueue(s string) bool { return len(s) <= 255 && queuePattern.MatchString(s) }

// Ref identifies the mapping.
func (m QueueMapping) Ref() Ref { return Ref{KindQueueMapping, m.Name} }

// Validate reports what is wrong with the mapping whatever else is configured.
func (m QueueMapping) Validate() Problems {
	c := newChecker(m.Ref())
	c.at("match").match(m.Match)
	c.at("queue").queue(m.Queue, m.Queue)
	c.at("allowed_queues").each(m.AllowedQueues, func(c checker, queue string) {
		c.queue(queue, strings.ReplaceAll(queue, "*", "x"))
	})
	return c.done()
}

var samplePlaceholders = strings.NewReplacer(PlaceholderUser, "x", PlaceholderGroup, "x")

func (c checker) queue(written, sample string) {
	if !IsQueue(samplePlaceholders.Replace(sample)) {
		c.errorf("%q is not a queue: %s; the placeholders are %s and %s", written, QueueRule, PlaceholderUser, PlaceholderGroup)
	}
}
