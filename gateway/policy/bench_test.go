package policy_test

import (
	"fmt"
	"testing"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// manyRules has n rules, a third of each kind, that match by name, by wildcard or by network.
func manyRules(n int) api.Config {
	cfg := configOf(mainPool, everyone, api.ConfigAllowlist{Name: "last", Priority: new(1000), Presets: []string{"sql-tuning"}, Settings: tuning.Settings})
	for i := range n {
		name := fmt.Sprint("rule-", i)
		match := []*api.Match{
			{Users: []string{fmt.Sprint("user", i)}},
			{Groups: []string{fmt.Sprint("team", i)}},
			{Users: []string{fmt.Sprintf("etl%d-*", i)}},
			{Groups: []string{fmt.Sprint("*-dept", i)}},
			{ClientCIDRs: []string{fmt.Sprintf("172.16.%d.%d/30", i/256, i%256)}},
		}[i%5]
		cfg.Add([]api.Resource{
			api.SharePolicy{Name: name, Match: match, Pool: "main"},
			api.QueueMapping{Name: name, Match: match, Queue: "users.{user}"},
			api.ConfigAllowlist{Name: name, Match: match, Presets: []string{"sql-tuning"}, Settings: rules{partitions: {Max: "500"}}},
		}[i%3])
	}
	return cfg
}

func BenchmarkDecide(b *testing.B) {
	id := user("user9990", "staff", "team1", "team11", "eu-dept9998", "analysts")
	req := policy.Request{Settings: map[string]string{partitions: "64", "spark.driver.memory": "2g"}}
	for _, n := range []int{100, 10_000} {
		b.Run(fmt.Sprint(n, "-rules"), func(b *testing.B) {
			snapshot := policy.Compile(manyRules(n), host)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := snapshot.Decide(id, req); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCompile10000Rules(b *testing.B) {
	cfg := manyRules(10_000)
	for b.Loop() {
		policy.Compile(cfg, host)
	}
}
