package gateway

import "github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"

// jarCheck finds at apply what a launch would.
func (g *Gateway) jarCheck(rs runtimes) func(runtime string, patterns []string) error {
	return func(runtime string, patterns []string) error {
		jars, err := submit.Jars(patterns, g.settings.secrets())
		// A host without Spark says so at launch.
		if r := rs.byName[runtime]; err == nil && r.Version != "" {
			err = submit.Fit(jars, r)
		}
		return err
	}
}
