package policy

import (
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

type queueMapping struct {
	rule
	queues glob.Set // the default first
}

func newQueueMapping(m api.QueueMapping) *queueMapping {
	return &queueMapping{rule: newRule(m, m.Priority, m.Match), queues: glob.NewSet(slices.Concat([]string{m.Queue}, m.AllowedQueues)...)}
}

func (s *Snapshot) queue(sub *subject, group, requested string, cluster api.Cluster) (string, error) {
	m, ok := s.mappings.first(sub)
	if !ok {
		if requested != "" && requested != cluster.DefaultQueue {
			return "", refuse(QueueRefused, "queue %.80q is not allowed for %s: no queue mapping matches; an administrator can add one that lists it in allowed_queues", requested, sub.user)
		}
		return cluster.DefaultQueue, nil
	}
	if m.broken != nil {
		return "", m.broken
	}
	if own, ok := m.match.groups.First(sub.groups); ok && !m.match.groups.Match(group) {
		group = own
	}
	if requested == "" {
		template := m.queues[0][0]
		queue, ok := expand(m.queues[0], sub.user, group)
		if !ok {
			return "", refuseBy(m.ref, QueueRefused, "%s gives the queue %s, but %s has no group", m.ref, template, sub.user)
		}
		if !api.IsQueue(queue[0]) {
			return "", refuseBy(m.ref, QueueRefused, "%s turns %s into %q, which is not a queue: %s", m.ref, template, queue[0], api.QueueRule)
		}
		return queue[0], nil
	}
	var allowed []string
	for _, template := range m.queues {
		if queue, ok := expand(template, sub.user, group); ok {
			if queue.Match(requested) && api.IsQueue(requested) {
				return requested, nil
			}
			allowed = append(allowed, strings.Join(queue, "*"))
		}
	}
	return "", refuseBy(m.ref, QueueRefused, "queue %.80q is not allowed for %s: %s allows %s", requested, sub.user, m.ref, list(allowed))
}

// expand fills the placeholders, and is false if one needs a group and there is none. Names stay
// text: a * or a placeholder in one means nothing, and a dot, which would step into another queue,
// becomes _dot_ as in YARN's own placement rules.
func expand(template glob.Pattern, user, group string) (glob.Pattern, bool) {
	values := map[string]string{api.PlaceholderUser: user, api.PlaceholderGroup: group}
	filled := make(glob.Pattern, len(template))
	for i, rest := range template {
		for {
			start, end := strings.IndexByte(rest, '{'), strings.IndexByte(rest, '}')+1
			if start < 0 {
				break
			}
			value := values[rest[start:end]]
			if value == "" {
				return nil, false
			}
			filled[i] += rest[:start] + strings.ReplaceAll(value, ".", "_dot_")
			rest = rest[end:]
		}
		filled[i] += rest
	}
	return filled, true
}
