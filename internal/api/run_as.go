package api

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

// EngineUser returns whom an engine runs as, on a cluster that fixes that at launch. The policy's
// run_as may be empty, and so may the group.
func (c Cluster) EngineUser(runAs, level, user, group string) (string, error) {
	switch {
	case runAs == "" && (level == LevelGroup || level == LevelServer):
		return "", fmt.Errorf("at level %s several users share an engine, so on a %s cluster run_as must say whom it runs as", level, c.Type)
	case runAs == "":
		return user, nil
	case group == "" && strings.Contains(runAs, PlaceholderGroup):
		return "", fmt.Errorf("run_as is %s, but %s has no group", runAs, user)
	}
	runAs = strings.ReplaceAll(runAs, PlaceholderGroup, group)
	if !glob.NewSet(c.RunAsUsers...).Match(runAs) {
		return "", fmt.Errorf("%q is not among the cluster's run_as_users, %q; add it in the server's file", runAs, c.RunAsUsers)
	}
	return runAs, nil
}

// SpareUser returns whom a pool's spares run as on such a cluster: the run_as of its first policy
// that has one for all sessions. It is empty if there is none.
func (cfg Config) SpareUser(pool string, cluster Cluster) string {
	for _, p := range slices.SortedFunc(slices.Values(cfg.SharePolicies), func(a, b SharePolicy) int {
		return CompareOrder(a.Priority, a.Name, b.Priority, b.Name)
	}) {
		if user, err := cluster.EngineUser(p.RunAs, LevelServer, "", ""); err == nil && (p.Pool == pool || p.FallbackPool == pool) {
			return user
		}
	}
	return ""
}

func (c checker) runAsName(runAs string) {
	if runAs != "" && !IsName(strings.ReplaceAll(runAs, PlaceholderGroup, "x")) {
		c.errorf("%q is not a user: %s, and %s for the session's group", runAs, NameRule, PlaceholderGroup)
	}
}

// runAs reports a policy whose sessions a cluster would refuse. One that depends on the group is
// judged with each session.
func (c checker) runAs(p SharePolicy, cluster Cluster) {
	if !cluster.FixesUser || strings.Contains(p.RunAs, PlaceholderGroup) {
		return
	}
	for _, level := range p.Levels() {
		if _, err := cluster.EngineUser(p.RunAs, level, "", ""); err != nil {
			c.check(err)
			return
		}
	}
}
